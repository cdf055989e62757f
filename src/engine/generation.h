/* A policy together with the tables that count its rules. A reload makes a new generation, which
 * shares the tables of the rules that keep their use. */
#ifndef RATION_ENGINE_GENERATION_H
#define RATION_ENGINE_GENERATION_H

#include "engine/counter.h"
#include "policy/selection.h"

typedef struct rn_generation {
    uint64_t number; /* of those before it */
    ration_policy *policy;
    ration_counter **counters; /* one for each rule */
    rn_rule_hints *hints;      /* likewise, or NULL */
    GHashTable *rules_by_id;   /* a counter's id to its rn_rule */
    atomic_size_t users;       /* decision objects and leases that point into it */

    /* The counters of rules that have left the policy, and are durable or have a history. A
     * mistyped name must not cost a month's quotas, so each is kept until it drains, and its rule
     * gets it back if it returns. */
    GPtrArray *set_aside;
} rn_generation;

/* One thread at a time may make or free the generations of an engine.
 * With a `previous`, `notes` gets a line for each rule that is new, loses its use or gets it back.
 * With `sets_aside`, durable rules that leave keep theirs. NULL without memory. */
rn_generation *rn_generation_new(rn_memory *memory, rn_memory *uncapped, bool sets_aside,
                                 ration_policy *policy, const rn_generation *previous,
                                 GString *notes);
void rn_generation_free(rn_generation *generation);

#endif
