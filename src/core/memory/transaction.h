/* One operation on several keys of the memory store, all or nothing. */
#ifndef RATION_CORE_MEMORY_TRANSACTION_H
#define RATION_CORE_MEMORY_TRANSACTION_H

#include "core/algorithm/narrow.h"
#include "core/algorithm/overdraft.h"
#include "core/memory/memory.h"

/* What few parts have. */
typedef struct rn_part_details {
    const rn_growth *growth; /* or NULL; the first of its lengths is the part's `block_for` */
    const rn_hold_id *value; /* in place of the transaction's hold, or NULL */
    rn_pause pause;          /* to start; its end counts from now */
    ration_reason refusal;   /* of a check or peek that the limit itself would allow */
    int64_t refused_for;

    /* An undo that `settles` ends no block, and leaves a bucket at least `kept`. */
    bool settles;
    uint64_t kept;
} rn_part_details;

/* One limit's part in a transaction. */
typedef struct rn_part {
    rn_table *table;
    uint64_t fingerprint;
    const rn_limit *limit;
    uint64_t cost;
    const rn_part_details *details; /* or NULL */
    int64_t block_for;              /* 0 is off */
    bool shadow;                    /* its denial stops no other part */
    bool any_of;                    /* such parts stop the others only if all of them deny */
    bool peeks;                     /* it has its say in a check, but is not charged */
    bool starts_no_block;
    bool allow_when_full;
    rn_overdraft overdraft;

    /* The answer, with any block, pause or lack of room worked in. */
    bool uncounted;
    bool charged;
    bool overdrew; /* and `cost` is now what was charged for it, which may be nothing */
    ration_reason reason;
    rn_outcome outcome;
    int64_t now; /* the transaction's time, or that of the key's last change if it is later */

    /* Working state. */
    ration_op op;
    rn_segment *segment;
    rn_state *state; /* in a cell, or `fresh` */
    rn_state fresh;
    bool rehearsed; /* `outcome` and `rehearsal` are those of a check that goes through */
    rn_state rehearsal;
    int64_t blocked_for;
    rn_pause pause; /* if it still matters; else zeros */
} rn_part;

typedef struct rn_transaction {
    ration_op op;
    bool vetoed; /* a check that is denied elsewhere: it may start blocks, but charges nothing */
    int64_t now;
    const rn_hold_id *hold; /* of a check or a ticket that has a concurrency part */
} rn_transaction;

/* The parts are on distinct tables, in rising order of their serials. True if allowed. */
bool rn_transact(const rn_transaction *transaction, rn_part *const *parts, size_t count);

/* Takes back a charge that the part made, and answers it afresh. A block can only have begun after
 * the charge, so it ends if the key now has room for as much. */
void rn_undo(const rn_transaction *transaction, rn_part *part, const rn_receipt *receipt);

/* Checks a state that cannot grow. Most are those of narrow token buckets, which take no call. */
RN_ALWAYS_INLINE void rn_check_state(const rn_table *table, const rn_limit *limit, rn_state *state,
                                     int64_t now, uint64_t cost, rn_outcome *outcome)
{
    rn_narrow narrow;
    if (table->algorithm == &rn_token_bucket && rn_narrow_of(limit, &narrow) &&
        rn_narrow_check(&narrow, state, now, cost, outcome))
        return;
    rn_ask ask = {.op = RATION_CHECK, .now = now, .cost = cost, .jumps = table->jumps};
    table->algorithm->decide(limit, state, &ask, outcome);
}

/* The commonest transaction in one step: a lone check, with no block or pause, of a key that is
 * there and whose state cannot grow. False, having done nothing, for any other key. `*now` moves as
 * a part's does. */
RN_ALWAYS_INLINE bool rn_check_known(rn_table *table, uint64_t fingerprint, const rn_limit *limit,
                                     int64_t *now, uint64_t cost, rn_outcome *outcome)
{
    if (table->algorithm->reserve || rn_table_has_pauses(table, *now))
        return false;
    rn_segment *segment = rn_table_lock(table, fingerprint);
    rn_state *state = rn_segment_find(segment, fingerprint);
    if (state) {
        *now = RN_MAX(*now, state->at);
        rn_check_state(table, limit, state, *now, cost, outcome);
        rn_segment_note_drain(segment, *now, outcome->reset_after);
        if (!outcome->retry_after)
            rn_table_note_change(table, segment, state->at);
    }
    rn_unlock(&segment->lock);
    return state != NULL;
}

/* Likewise a peek, for a key that has no block. */
static inline bool rn_peek_known(rn_table *table, uint64_t fingerprint, const rn_limit *limit,
                                 int64_t now, uint64_t cost, rn_outcome *outcome)
{
    if (rn_table_has_pauses(table, now))
        return false;
    rn_segment *segment = rn_table_lock(table, fingerprint);
    rn_state *state = rn_segment_find(segment, fingerprint);
    if (state)
        table->algorithm->decide(limit, state,
                                 &(rn_ask){RATION_PEEK, .now = RN_MAX(now, state->at), .cost = cost,
                                           .jumps = table->jumps},
                                 outcome);
    rn_unlock(&segment->lock);
    return state != NULL;
}

/* rn_check_known for several keys, all or nothing. Each is tried on a copy, in rising order of
 * their tables' serials, and then all are ended or all let go. */
typedef struct rn_trial {
    rn_segment *segment;
    rn_state *state;
    rn_state tried;
    int64_t now;
} rn_trial;

/* False, with nothing locked, where rn_check_known would be. */
RN_ALWAYS_INLINE bool rn_try_known(rn_table *table, uint64_t fingerprint, const rn_limit *limit,
                                   int64_t now, uint64_t cost, rn_trial *trial, rn_outcome *outcome)
{
    if (table->algorithm->reserve || rn_table_has_pauses(table, now))
        return false;
    trial->segment = rn_table_lock(table, fingerprint);
    trial->state = rn_segment_find(trial->segment, fingerprint);
    if (!trial->state) {
        rn_unlock(&trial->segment->lock);
        return false;
    }
    trial->tried = *trial->state;
    trial->now = RN_MAX(now, trial->state->at);
    rn_check_state(table, limit, &trial->tried, trial->now, cost, outcome);
    return true;
}

static inline void rn_let_go(const rn_trial *trial)
{
    rn_unlock(&trial->segment->lock);
}

RN_ALWAYS_INLINE void rn_end_trial(rn_table *table, const rn_limit *limit, uint64_t cost,
                                   const rn_trial *trial, bool is_allowed, rn_outcome *outcome)
{
    if (is_allowed) {
        *trial->state = trial->tried;
        rn_table_note_change(table, trial->segment, trial->state->at);
    } else {
        rn_ask vetoed = {RATION_CHECK, true, trial->now, cost, .jumps = table->jumps};
        table->algorithm->decide(limit, trial->state, &vetoed, outcome);
    }
    rn_segment_note_drain(trial->segment, trial->now, outcome->reset_after);
    rn_let_go(trial);
}

/* Hints at a transaction to come, so that its cache misses overlap with other work. The result is
 * for rn_prefetch_around. */
static inline uintptr_t rn_prefetch(const rn_table *table, uint64_t fingerprint)
{
    return rn_segment_prefetch(rn_table_segment(table, fingerprint), fingerprint);
}

#endif
