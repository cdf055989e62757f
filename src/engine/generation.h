/* A policy together with the tables that count its rules. A reload makes a new generation, which
 * shares the tables of the rules that keep their use. */
#ifndef RATION_ENGINE_GENERATION_H
#define RATION_ENGINE_GENERATION_H

#include "engine/counter.h"
#include "policy/selection.h"

/* The use of a rule that is not in the policy. A mistyped name must not cost a month's quotas, so
 * it is kept until it drains, and the rule gets it back if it returns. */
typedef struct rn_set_aside {
    rn_counter *counter;
    char *name;
    ration_algorithm algorithm;
} rn_set_aside;

typedef struct rn_generation {
    uint64_t number; /* of those before it */
    ration_policy *policy;
    rn_counter **counters;   /* one for each rule */
    rn_rule_hints *hints;    /* likewise, or NULL */
    GHashTable *rules_by_id; /* a counter's id to its rn_rule */
    GArray *set_aside;       /* of rn_set_aside */
    atomic_size_t users;     /* decision objects that point into it */
} rn_generation;

/* One thread at a time may make or free the generations of a store.
 * With a `previous`, `notes` gets a line for each rule that is new, loses its use or gets it back.
 * With `sets_aside`, durable rules that leave keep theirs. NULL without memory. */
rn_generation *rn_generation_new(rn_memory *store, bool may_lease, bool sets_aside,
                                 ration_policy *policy, const rn_generation *previous,
                                 GString *notes);
void rn_generation_free(rn_generation *generation);

/* Takes over a hold on the counter. Only before the generation is used. */
void rn_generation_set_aside(rn_generation *generation, rn_counter *counter, const char *name,
                             ration_algorithm algorithm);

static inline rn_set_aside *rn_set_aside_at(const rn_generation *generation, size_t index)
{
    return &g_array_index(generation->set_aside, rn_set_aside, index);
}

#endif
