/* Where the keys of one rule, or of one name of direct limits, are counted. */
#ifndef RATION_ENGINE_COUNTER_H
#define RATION_ENGINE_COUNTER_H

#include "core/memory/memory.h"
#include "engine/adaptation/controller.h"
#include "engine/direct.h"
#include "policy/policy.h"

struct rn_counter {
    uint64_t id;
    _Atomic uint64_t named_since; /* the generation since which a rule has had this one's name */
    rn_table *table;  /* for a rule in Redis, what this node counted while Redis gave no answer */
    rn_table *leases; /* or NULL */
    size_t holders;
    uint64_t override_scope;
    rn_controller controller; /* of an adaptive rule */
    rn_rule direct_rule;      /* stands in for a rule, for direct limits */
};

/* Hashes that are the same in every process and version, as they are part of keys in Redis. A
 * rule's is of its name, algorithm, period and key. */
uint64_t rn_rule_id(const rn_rule *rule);
uint64_t rn_direct_id(const char *name, ration_algorithm algorithm);

/* One thread at a time may call these three. Without memory they give NULL or false. */
rn_counter *rn_counter_new(rn_memory *store, uint64_t id, ration_algorithm algorithm);
bool rn_counter_add_leases(rn_counter *counter);
void rn_counter_release(rn_counter *counter);

bool rn_counter_has_keys(const rn_counter *counter);

#endif
