#include "util/yaml/pairs.h"

#include "util/text/dictionary.h"

typedef struct map {
    rn_pair *pairs;
    size_t kept_count;
    GHashTable *keys; /* the texts of the kept pairs' keys */
    bool hides_keys;
    rn_mistakes *mistakes;
} map;

static bool is_merge(const rn_pair *pair)
{
    return rn_is_merge_key(&pair->key);
}

static void report_repeat(const rn_node *key, uint32_t line, bool hides_keys, rn_mistakes *mistakes)
{
    rn_mistake(mistakes, key->place, "%s is repeated from line %u; keep one of them",
               hides_keys ? "this key" : rn_quote(key->text).text, line);
}

static const rn_pair *find_merge(const rn_pair *pairs, size_t count, rn_mistakes *mistakes)
{
    const rn_pair *first = NULL;
    for (size_t i = 0; i < count; i++) {
        if (is_merge(&pairs[i]) && first)
            rn_mistake(mistakes, pairs[i].key.place,
                       "<< is repeated; merge several maps with one list, like <<: [*a, *b]");
        else if (is_merge(&pairs[i]))
            first = &pairs[i];
    }
    return first;
}

/* Gives NULL, or the kept pair that has this key already. */
static const rn_pair *keep_if_new(map *self, const rn_pair *pair)
{
    const char *text = g_hash_table_lookup(self->keys, &pair->key.text);
    if (text)
        return (const rn_pair *)(text - offsetof(rn_pair, key.text));
    rn_pair *kept = &self->pairs[self->kept_count++];
    *kept = *pair;
    g_hash_table_add(self->keys, &kept->key.text);
    return NULL;
}

static void keep_written(map *self, const rn_pair *pair)
{
    if (pair->key.kind != RN_NODE_SCALAR) {
        rn_mistake(self->mistakes, pair->key.place,
                   "a list or map stands where a name should; put text that starts with [ or { "
                   "in quotes");
        return;
    }
    const rn_pair *first = keep_if_new(self, pair);
    if (first)
        report_repeat(&pair->key, first->key.place.line, self->hides_keys, self->mistakes);
}

static void keep_merged(map *self, const rn_node *merged)
{
    if (!rn_node_expect(merged, RN_NODE_MAP, "what << merges", self->mistakes))
        return;
    for (size_t i = 0; i < merged->count; i++)
        keep_if_new(self, &rn_map_pairs(merged)[i]);
}

rn_pair *rn_pairs_settle(rn_pair *pairs, size_t *count, bool hides_keys, rn_mistakes *mistakes)
{
    if (*count == 0)
        return pairs;
    const rn_pair *merge = find_merge(pairs, *count, mistakes);
    rn_node merged = merge ? merge->value : (rn_node){.kind = RN_NODE_LIST};
    size_t merged_count;
    const rn_node *merged_maps = rn_node_items(&merged, &merged_count);
    size_t room = *count;
    for (size_t i = 0; i < merged_count; i++)
        room += merged_maps[i].kind == RN_NODE_MAP ? merged_maps[i].count : 0;

    map self = {g_renew(rn_pair, pairs, room), 0, rn_text_table_new(NULL), hides_keys, mistakes};
    for (size_t i = 0; i < *count; i++) {
        if (!is_merge(&self.pairs[i]))
            keep_written(&self, &self.pairs[i]);
    }
    for (size_t i = 0; i < merged_count; i++)
        keep_merged(&self, &merged_maps[i]);
    g_hash_table_unref(self.keys);
    *count = self.kept_count;
    return g_renew(rn_pair, self.pairs, self.kept_count);
}

rn_run *rn_pairs_settle_run(rn_run *run, bool hides_keys, rn_mistakes *mistakes)
{
    rn_dictionary *keys = rn_dictionary_new(run->count / 2);
    rn_run *kept = rn_run_new(run->last.file);
    rn_walk walk = rn_run_walk(run);
    for (rn_node key, value; rn_walk_next(&walk, &key) && rn_walk_next(&walk, &value);) {
        rn_definition first;
        if (rn_dictionary_add(keys, key.text, (rn_definition){{"", 0}, key.place.line}, &first)) {
            rn_run_add(kept, &key);
            rn_run_add(kept, &value);
        } else {
            report_repeat(&key, first.line, hides_keys, mistakes);
        }
    }
    rn_dictionary_free(keys);
    rn_run_free(run);
    return kept;
}
