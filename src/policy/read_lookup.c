/* The mistakes do not quote an entry, which is as likely as not a secret. */
#include "policy/reader.h"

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
    rn_dictionary *entries =
        rn_policy_own(reader->policy, rn_dictionary_new(map->count), rn_dictionary_free);
    attribute->lookup = entries;
    rn_walk walk = rn_node_walk(map);
    for (rn_pair pair; rn_walk_next(&walk, &pair.key) && rn_walk_next(&walk, &pair.value);) {
        if (!check_entry(reader, &pair, attribute->by))
            continue;
        rn_value_set(&reader->scratch, attribute->by, pair.key.text);
        rn_definition earlier, added = {pair.value.text, pair.key.place.line};
        if (!rn_dictionary_add(entries, reader->scratch.text, added, &earlier) &&
            !rn_text_equal(earlier.value, added.value))
            rn_mistake(reader->mistakes, pair.key.place,
                       "as a value of %s, this key is the same as the one on line %u; keep one",
                       rn_quote(attribute->by->name).text, earlier.line);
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
