#include "server/envoy/match.h"

#include "util/text/append.h"

/* `pattern` has a `*`, which stands for any bytes. Taking each piece at its first place is never
 * wrong, so there is no backtracking. */
static bool fits(ration_text pattern, ration_text value)
{
    ration_text piece = text_cut(&pattern, '*');
    if (value.size < piece.size || memcmp(value.data, piece.data, piece.size) != 0)
        return false;
    value = rn_text_after(value, piece.size);
    for (piece = text_cut(&pattern, '*'); pattern.data; piece = text_cut(&pattern, '*')) {
        const char *found = memmem(value.data, value.size, piece.data, piece.size);
        if (!found)
            return false;
        value = rn_text_after(value, (size_t)(found - value.data) + piece.size);
    }
    return value.size >= piece.size &&
           rn_text_equal(rn_text_after(value, value.size - piece.size), piece);
}

static const envoy_node *fit_value(const envoy_branch *branch, ration_text value)
{
    for (guint i = 0; i < branch->patterns->len; i++) {
        const envoy_node *node = branch->patterns->pdata[i];
        if (fits(node->value, value))
            return node;
    }
    return NULL;
}

/* envoyproxy/ratelimit holds a pattern against "key_value", so a `*` in the key reaches into the
 * value. The two are joined at the end of `scratch`, which is left as it was. */
static const envoy_node *fit_key(const GPtrArray *patterns, ration_text key, ration_text value,
                                 GString *scratch)
{
    size_t start = scratch->len;
    text_append_bytes(scratch, key.data, key.size);
    text_append(scratch, "_");
    text_append_bytes(scratch, value.data, value.size);
    ration_text joined = {scratch->str + start, scratch->len - start};
    const envoy_node *found = NULL;
    for (guint i = 0; !found && i < patterns->len; i++) {
        const envoy_node *node = patterns->pdata[i];
        found = fits(node->joined, joined) ? node : NULL;
    }
    g_string_truncate(scratch, start);
    return found;
}

static const envoy_node *find_child(const envoy_node *parent, ration_text key, ration_text value,
                                    GString *scratch)
{
    const envoy_branch *branch =
        parent->branches ? g_hash_table_lookup(parent->branches, &key) : NULL;
    const envoy_node *exact =
        branch && value.size ? g_hash_table_lookup(branch->by_value, &value) : NULL;
    if (exact)
        return exact;
    const envoy_node *by_value = branch ? fit_value(branch, value) : NULL;
    const envoy_node *by_key =
        parent->key_patterns ? fit_key(parent->key_patterns, key, value, scratch) : NULL;
    if (by_key && (!by_value || by_key->place < by_value->place))
        return by_key;
    if (by_value || !branch)
        return by_value;
    return g_hash_table_lookup(branch->by_value, &(ration_text){"", 0});
}

/* In one byte order, as nodes that share Redis must agree on keys. */
static void append_part(GString *key, ration_text part)
{
    uint16_t size = GUINT16_TO_LE((uint16_t)part.size);
    text_append_bytes(key, &size, sizeof size);
    text_append_bytes(key, part.data, part.size);
}

const envoy_limit *envoy_match(const envoy_domain *domain, const Rls__Descriptor *descriptor,
                               GString *key)
{
    const envoy_node *node = &domain->top;
    append_part(key, domain->name);
    for (size_t i = 0; i < descriptor->n_entries; i++) {
        ration_text name = envoy_text(descriptor->entries[i]->key);
        ration_text value = envoy_text(descriptor->entries[i]->value);
        node = find_child(node, name, value, key);
        if (!node)
            return NULL;
        append_part(key, name);
        append_part(key, node->share_threshold ? node->value : value);
    }
    return node->limit;
}

void envoy_append_key(const envoy_domain *domain, const Rls__Descriptor *descriptor, GString *key)
{
    append_part(key, domain->name);
    for (size_t i = 0; i < descriptor->n_entries; i++) {
        append_part(key, envoy_text(descriptor->entries[i]->key));
        append_part(key, envoy_text(descriptor->entries[i]->value));
    }
}

static bool take_part(ration_text *key, ration_text *part)
{
    uint16_t size;
    if (key->size < sizeof size)
        return false;
    memcpy(&size, key->data, sizeof size);
    *part =
        (ration_text){key->data + sizeof size, MIN(GUINT16_FROM_LE(size), key->size - sizeof size)};
    *key = rn_text_after(*key, sizeof size + part->size);
    return true;
}

size_t envoy_read_key(ration_text key, ration_attribute parts[RATION_MAX_KEY_PARTS])
{
    parts[0].name = ration_text_of("domain");
    size_t count = take_part(&key, &parts[0].value);
    while (count < RATION_MAX_KEY_PARTS && take_part(&key, &parts[count].name) &&
           take_part(&key, &parts[count].value))
        count++;
    return count;
}
