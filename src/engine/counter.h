/* The keys of one rule, or of one name of direct limits, and what the engine keeps with them. */
#ifndef RATION_ENGINE_COUNTER_H
#define RATION_ENGINE_COUNTER_H

#include "engine/adaptation/controller.h"
#include "policy/policy.h"
#include "store/claim.h"

struct ration_counter {
    rn_counter stored;         /* first, so that a claim leads here */
    _Atomic uint64_t tally_id; /* a rule's is the same for as long as its name stays */
    size_t holders;
    uint64_t override_scope;
    ration_counter *ledgers;              /* of a rule that has or had them; else NULL */
    ration_counter *sides[RN_SIDE_COUNT]; /* likewise */
    rn_controller controller;             /* of an adaptive rule */
    ration_key_reader *_Atomic read_key;  /* of direct limits, or NULL */
    const atomic_size_t *override_count;  /* of direct limits: how many have this scope */
};

static inline ration_counter *rn_counter_of(const rn_claim *claim)
{
    return (ration_counter *)claim->counter;
}

/* The named values of a direct limit's key. Returns how many. */
static inline size_t rn_read_direct_key(const rn_claim *claim,
                                        ration_attribute parts[RATION_MAX_KEY_PARTS])
{
    ration_key_reader *read_key = rn_counter_of(claim)->read_key;
    parts[0] = (ration_attribute){ration_text_of("key"), claim->key};
    return read_key ? read_key(claim->key, parts) : 1;
}

/* Hashes that are the same in every process and version, as stores keep them. A rule's is of its
 * name, algorithm, period and key. */
uint64_t rn_rule_id(const rn_rule *rule);
uint64_t rn_direct_id(const char *name, const rn_algorithm *algorithm);

/* Each of a rule's id and that of its ledgers gives the other. */
static inline uint64_t rn_ledgers_id(uint64_t id)
{
    return id ^ UINT64_C(0x5555555555555555);
}

const rn_algorithm *rn_side_kind(rn_side side);

/* Adds the counter, its ledgers and its sides to a GPtrArray. */
void rn_counter_list(void *counter, void *counters);

/* One thread at a time may call these. NULL or false without memory. */
ration_counter *rn_counter_new(rn_memory *memory, uint64_t id, const char *name,
                               const rn_algorithm *algorithm);
bool rn_counter_add_ledgers(ration_counter *counter, rn_memory *memory); /* unless it has them */
bool rn_counter_add_sides(ration_counter *counter, const rn_rule *rule,
                          rn_memory *memory); /* likewise */
void rn_counter_release(void *counter);

#endif
