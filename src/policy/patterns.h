/* The patterns that one attribute of a condition is held against. */
#ifndef RATION_POLICY_PATTERNS_H
#define RATION_POLICY_PATTERNS_H

#include "policy/value.h"

/* Each array is NULL while it would be empty. */
typedef struct rn_patterns {
    ration_text only; /* NULL data unless `exact` has just this, which saves two cache misses */
    GArray *exact;    /* of ration_text, normalised */
    GHashTable *exact_set; /* of the same, once they are many */
    GArray *globs;         /* of ration_text, each with a `*` */
    GArray *networks;      /* of rn_network */
} rn_patterns;

/* Returns NULL, or what is wrong with the pattern, to follow its quotation. The policy keeps its
 * text. `scratch` is working room. */
/* A pattern that `is_kept` lasts as long as the policy. */
const char *rn_patterns_add(rn_patterns *patterns, const rn_attribute *attribute,
                            ration_text pattern, bool is_kept, rn_value *scratch,
                            ration_policy *policy);

/* Call it after the last rn_patterns_add and before the first rn_patterns_fit. */
void rn_patterns_seal(rn_patterns *patterns);

/* Frees what an rn_patterns points to. */
void rn_patterns_clear(void *patterns);

/* `text` is either of the value's readings. */
bool rn_patterns_fit(const rn_patterns *patterns, const rn_value *value, ration_text text);

#endif
