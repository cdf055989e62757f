/* One operation on several keys of the memory store, all or nothing. */
#ifndef RATION_CORE_MEMORY_TRANSACTION_H
#define RATION_CORE_MEMORY_TRANSACTION_H

#include "core/memory/memory.h"

/* One limit's part in a transaction. */
typedef struct rn_claim {
    rn_table *table;
    uint64_t fingerprint;
    const rn_limit *limit;
    uint64_t cost;
    int64_t block_for; /* 0 is off */
    bool shadow;       /* its denial stops no other claim */
    bool allow_when_full;

    /* The answer, with any block or lack of room worked in. */
    bool uncounted;
    ration_reason reason;
    rn_outcome outcome;

    /* Working state. */
    rn_segment *segment;
    rn_state *state; /* in a slot, or `fresh` */
    rn_state fresh;
    bool rehearsed; /* `outcome` and `charged` are those of a check that goes through */
    rn_state charged;
    int64_t now;
    int64_t blocked_for;
} rn_claim;

typedef struct rn_transaction {
    ration_op op;
    bool vetoed; /* a check that is denied elsewhere: it may start blocks, but charges nothing */
    int64_t now;
    const rn_hold_id *hold; /* of a check or release that has a concurrency claim */
} rn_transaction;

/* The claims are on distinct tables, in rising order of their serials. True if allowed. */
bool rn_transact(const rn_transaction *transaction, rn_claim *const *claims, size_t count);

/* The commonest transaction in one step: a lone check, with no block, of a key that is there and
 * whose state cannot grow. False, having done nothing, for any other key. */
RN_ALWAYS_INLINE bool rn_check_known(const rn_table *table, uint64_t fingerprint,
                                     const rn_limit *limit, int64_t now, uint64_t cost,
                                     rn_outcome *outcome)
{
    if (table->algorithm->reserve)
        return false;
    rn_segment *segment = rn_table_lock(table, fingerprint);
    rn_state *state = rn_segment_find(segment, fingerprint);
    if (state) {
        rn_ask ask = {.op = RATION_CHECK, .now = RN_MAX(now, state->at), .cost = cost};
        table->algorithm->decide(limit, state, &ask, outcome);
        rn_segment_note_drain(segment, ask.now, outcome->reset_after);
    }
    rn_unlock(&segment->lock);
    return state != NULL;
}

/* Hints at a transaction to come, so that its cache misses overlap with other work. The result is
 * for rn_prefetch_around. */
static inline uintptr_t rn_prefetch(const rn_table *table, uint64_t fingerprint)
{
    return rn_segment_prefetch(rn_table_segment(table, fingerprint), fingerprint);
}

#endif
