/* From a map as it was written to one whose keys are distinct scalars. Only tree.c uses it. */
#ifndef RATION_UTIL_YAML_PAIRS_H
#define RATION_UTIL_YAML_PAIRS_H

#include "util/yaml/run.h"

/* Drops the pairs that are mistakes, and puts in place of `<<` what it merges. `pairs` came from
 * g_malloc, and may move. Mistakes do not quote the keys of a lookup. */
rn_pair *rn_pairs_settle(rn_pair *pairs, size_t *count, bool hides_keys, rn_mistakes *mistakes);

/* The same for a run, which has no merge. It is freed. */
rn_run *rn_pairs_settle_run(rn_run *run, bool hides_keys, rn_mistakes *mistakes);

static inline bool rn_is_merge_key(const rn_node *key)
{
    return key->plain && rn_text_is(key->text, "<<");
}

#endif
