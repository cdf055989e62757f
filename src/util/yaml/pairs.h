/* From a map as it was written to one whose keys are distinct scalars. Only tree.c uses it. */
#ifndef RATION_UTIL_YAML_PAIRS_H
#define RATION_UTIL_YAML_PAIRS_H

#include "util/yaml/document.h"

/* Drops the pairs that are mistakes, and puts in place of `<<` what it merges. `pairs` came from
 * g_malloc, and may move. Mistakes do not quote the keys of a lookup. */
rn_pair *rn_pairs_settle(rn_pair *pairs, size_t *count, bool is_lookup, rn_mistakes *mistakes);

#endif
