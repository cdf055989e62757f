/* The patterns that one attribute of a condition is held against. */
#ifndef RATION_POLICY_PATTERNS_H
#define RATION_POLICY_PATTERNS_H

#include "policy/value.h"

/* Each array is NULL while it would be empty. */
typedef struct rn_patterns {
    ration_text
        only;      /* a lone exact text, which saves an array and two cache misses; or NULL data */
    GArray *exact; /* of ration_text, normalised, if there are several */
    GHashTable *exact_set; /* of the same, once they are many */
    GArray *globs;         /* of ration_text, each with a `*` */
    GArray *routes;        /* likewise, each with a placeholder of route.h */
    GArray *networks;      /* of rn_network */
} rn_patterns;

static inline size_t rn_exact_count(const rn_patterns *patterns)
{
    return patterns->exact ? patterns->exact->len : patterns->only.data != NULL;
}

static inline const ration_text *rn_exact_text(const rn_patterns *patterns, size_t index)
{
    return patterns->exact ? &g_array_index(patterns->exact, ration_text, index) : &patterns->only;
}

/* Returns NULL, or what is wrong with the pattern, to follow its quotation. The policy keeps its
 * text, unless it `is_kept` as long already. `scratch` is working room. */
const char *rn_patterns_add(rn_patterns *patterns, const rn_attribute *attribute,
                            ration_text pattern, bool is_kept, rn_value *scratch,
                            ration_policy *policy);

/* Call it after the last rn_patterns_add and before the first rn_patterns_fit. The policy then owns
 * what the patterns point to. */
void rn_patterns_seal(rn_patterns *patterns, ration_policy *policy);

/* `text` is one of the value's readings. */
bool rn_patterns_fit(const rn_patterns *patterns, const rn_value *value, ration_text text);

#endif
