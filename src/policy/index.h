/* Finds the rules, or the tiers, that a request might match without looking at the others. */
#ifndef RATION_POLICY_INDEX_H
#define RATION_POLICY_INDEX_H

#include "policy/request.h"

#define RN_RULE_WORDS ((RATION_MAX_RULES + 63) / 64)

/* Rules by their index. Start from zero; taking all of them leaves it zero again. */
typedef struct rn_rule_set {
    uint64_t words_in_use[(RN_RULE_WORDS + 63) / 64];
    uint64_t words[RN_RULE_WORDS];
} rn_rule_set;

/* Made when it is first needed, for the caller to g_free. */
static inline rn_rule_set *rn_rule_set_at(rn_rule_set **set)
{
    if (G_UNLIKELY(!*set))
        *set = g_new0(rn_rule_set, 1);
    return *set;
}

static inline void rn_rule_set_add(rn_rule_set *set, size_t index)
{
    set->words[index / 64] |= UINT64_C(1) << index % 64;
    set->words_in_use[index / 64 / 64] |= UINT64_C(1) << index / 64 % 64;
}

/* Takes out the first in policy order. False if there is none. */
static inline bool rn_rule_set_take(rn_rule_set *set, size_t *index)
{
    for (size_t i = 0; i < G_N_ELEMENTS(set->words_in_use); i++) {
        if (set->words_in_use[i] == 0)
            continue;
        size_t word = i * 64 + (size_t)__builtin_ctzll(set->words_in_use[i]);
        *index = word * 64 + (size_t)__builtin_ctzll(set->words[word]);
        set->words[word] &= set->words[word] - 1;
        if (set->words[word] == 0)
            set->words_in_use[i] &= set->words_in_use[i] - 1;
        return true;
    }
    return false;
}

typedef struct rn_index rn_index;

/* Of up to RATION_MAX_RULES conditions, each of which may be NULL. */
rn_index *rn_index_new(const rn_condition *const *matches, size_t count);
void rn_index_free(void *index);

/* Whether rn_index_find gives every rule, whatever the request. */
bool rn_index_is_flat(const rn_index *index);

/* Adds every rule whose `match` holds, and few others. */
void rn_index_find(const rn_index *index, rn_values *values, rn_rule_set *found);

#endif
