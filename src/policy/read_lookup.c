/* The mistakes do not quote an entry, which is as likely as not a secret. */
#include "policy/reader.h"

typedef struct entry {
    ration_text key;
    ration_text value;
} entry;

static bool check_entry(rn_reader *reader, const rn_pair *pair, const rn_attribute *by)
{
    if (!rn_node_expect(&pair->value, RN_NODE_SCALAR, "a lookup's entry", reader->mistakes) ||
        !rn_check_size(reader, &pair->key, "a lookup's key") ||
        !rn_check_size(reader, &pair->value, "a lookup's entry"))
        return false;
    if (by->kind == RN_ATTRIBUTE_IP && strchr(pair->key.text.data, '/'))
        rn_mistake(reader->mistakes, pair->key.place,
                   "a lookup takes single addresses; put a network in a rule's or tier's match");
    return true;
}

static void read_entries(rn_reader *reader, const rn_node *map, rn_attribute *attribute)
{
    if (!rn_node_expect(map, RN_NODE_MAP, "a lookup", reader->mistakes))
        return;
    ration_policy *policy = reader->policy;
    entry *entries = rn_policy_allocate(policy, map->count, sizeof *entries);
    attribute->lookup =
        rn_policy_own(policy, rn_text_table_new(NULL), (GDestroyNotify)g_hash_table_unref);
    for (size_t i = 0; i < map->count; i++) {
        const rn_pair *pair = &map->pairs[i];
        if (!check_entry(reader, pair, attribute->by))
            continue;
        rn_value_set(&reader->scratch, attribute->by, pair->key.text);
        ration_text key = reader->scratch.text;
        const ration_text *earlier = g_hash_table_lookup(attribute->lookup, &key);
        if (!earlier) {
            entries[i] = (entry){{rn_policy_keep(policy, key), key.size},
                                 {rn_policy_keep(policy, pair->value.text), pair->value.text.size}};
            g_hash_table_insert(attribute->lookup, &entries[i].key, &entries[i].value);
        } else if (!rn_text_equal(*earlier, pair->value.text)) {
            size_t other = (size_t)((const char *)earlier - (const char *)entries) / sizeof(entry);
            rn_mistake(reader->mistakes, pair->key.place,
                       "as a value of %s, this key is the same as the one on line %u; keep one",
                       rn_quote(attribute->by->name).text, map->pairs[other].key.place.line);
        }
    }
}

void rn_read_lookup(rn_reader *reader, const rn_node *node, rn_attribute *attribute)
{
    if (node->kind != RN_NODE_SCALAR) {
        read_entries(reader, node, attribute);
    } else if (rn_read_string(reader, node, "lookup")) {
        rn_document *document = rn_document_load_lookup(node, reader->mistakes);
        if (document)
            read_entries(reader, rn_document_root(document), attribute);
        rn_document_free(document);
    }
}
