/* Locks every key, judges each without changing it, and then charges all or none. */
#include "core/memory/transaction.h"

/* How much a request that finds the store full does to free some of it. */
enum {
    RECLAIM_LOOKS = 32,
    RECLAIM_SWEEPS = 4
};

static bool is_new(const rn_claim *claim)
{
    return claim->state == &claim->fresh;
}

static rn_state *find_block(const rn_claim *claim)
{
    return rn_segment_find(claim->segment, claim->fingerprint | RN_BLOCK_BIT);
}

/* A key that was swept has no last charge to hold the time back to. Its segment's record does that,
 * for a thread that read the clock before another swept. */
static inline void find(rn_claim *claim, int64_t now)
{
    claim->state = rn_segment_find(claim->segment, claim->fingerprint);
    if (!claim->state) {
        claim->fresh = (rn_state){.at = claim->segment->forgotten_until};
        claim->state = &claim->fresh;
    }
    claim->now = RN_MAX(now, claim->state->at);
}

static inline void ask(const rn_transaction *transaction, rn_claim *claim, ration_op op,
                       bool vetoed)
{
    rn_ask question = {op, vetoed, claim->now, claim->cost, transaction->hold};
    claim->table->algorithm->decide(claim->limit, claim->state, &question, &claim->outcome);
}

/* Judges a check by making it on a copy, which spares a second decision if all allow. */
static inline void rehearse(rn_claim *claim)
{
    rn_ask question = {.op = RATION_CHECK, .now = claim->now, .cost = claim->cost};
    claim->charged = *claim->state;
    claim->table->algorithm->decide(claim->limit, &claim->charged, &question, &claim->outcome);
}

static bool reclaim(const rn_claim *claim, int64_t now)
{
    return rn_memory_tidy(claim->table->memory, now, RECLAIM_LOOKS, RECLAIM_SWEEPS);
}

static bool make_room(rn_claim *claim, int64_t now)
{
    return rn_table_make_room(claim->table, &claim->segment, claim->fingerprint, now) ||
           (reclaim(claim, now) &&
            rn_table_make_room(claim->table, &claim->segment, claim->fingerprint, now));
}

static bool reserve(rn_claim *claim, int64_t now)
{
    rn_table *table = claim->table;
    if (table->algorithm->reserve(claim->limit, claim->state, claim->now, &table->account))
        return true;
    rn_segment_sweep(claim->segment, table->algorithm, &table->account, now);
    reclaim(claim, now);
    find(claim, now);
    return table->algorithm->reserve(claim->limit, claim->state, claim->now, &table->account) ||
           !table->algorithm->needs_reserve;
}

/* Gets all the memory that charging will need, so that committing cannot fail. */
static bool secure(const rn_transaction *transaction, rn_claim *claim)
{
    if (is_new(claim) && !make_room(claim, transaction->now))
        return false;
    return !claim->table->algorithm->reserve || transaction->op == RATION_PEEK ||
           reserve(claim, transaction->now);
}

static void judge(const rn_transaction *transaction, rn_claim *claim)
{
    const rn_state *block = claim->block_for ? find_block(claim) : NULL;
    claim->blocked_for = block ? RN_MAX(block->at - claim->now, 0) : 0;

    bool would_charge = transaction->op == RATION_CHARGE;
    claim->rehearsed = transaction->op == RATION_CHECK && !claim->table->algorithm->reserve;
    if (rn_may_deny(transaction->op)) {
        if (claim->rehearsed)
            rehearse(claim);
        else
            ask(transaction, claim, RATION_PEEK, false);
        if (claim->blocked_for)
            claim->reason = RATION_REASON_BLOCKED;
        else if (claim->outcome.retry_after)
            claim->reason = RATION_REASON_LIMIT;
        would_charge = claim->reason == RATION_REASON_NONE;
    }

    if (!would_charge || claim->cost == 0 || secure(transaction, claim))
        return;
    if (claim->allow_when_full || transaction->op == RATION_CHARGE)
        claim->uncounted = true;
    else
        claim->reason = RATION_REASON_CAPACITY;
}

static void discard(rn_claim *claim)
{
    if (claim->table->algorithm->discard)
        claim->table->algorithm->discard(claim->state, &claim->table->account);
}

static void forget(rn_claim *claim)
{
    discard(claim);
    *claim->state = (rn_state){0};
    rn_state *block = find_block(claim);
    if (block)
        block->at = 0;
    claim->blocked_for = 0;
}

/* A block may take one of the slots that keys leave spare, so a full store still locks keys out. */
static void start_block(rn_claim *claim, int64_t now)
{
    rn_state started = {.at = claim->now + claim->block_for};
    rn_state *block = find_block(claim);
    if (block)
        *block = started;
    else if (make_room(claim, now) || claim->segment->count < rn_segment_capacity(claim->segment))
        rn_segment_insert(claim->segment, claim->fingerprint | RN_BLOCK_BIT, &started);
    else
        return;
    claim->blocked_for = claim->block_for;
    rn_segment_note_drain(claim->segment, claim->now, claim->block_for);
}

static void commit(const rn_transaction *transaction, rn_claim *claim, bool allowed)
{
    ration_op op = transaction->op;
    if (op == RATION_RESET)
        forget(claim);
    if (op == RATION_CHARGE && claim->uncounted)
        op = RATION_REPORT; /* only measures */
    bool vetoed = !allowed || claim->reason || claim->uncounted;
    if (claim->rehearsed && !vetoed)
        *claim->state = claim->charged;
    else
        ask(transaction, claim, op, vetoed);

    if (is_new(claim) && claim->outcome.reset_after == 0) {
        discard(claim);
    } else {
        if (is_new(claim))
            rn_segment_insert(claim->segment, claim->fingerprint, &claim->fresh);
        rn_segment_note_drain(claim->segment, claim->now, claim->outcome.reset_after);
    }

    if (claim->block_for && claim->reason == RATION_REASON_LIMIT &&
        claim->outcome.retry_after != RATION_NEVER)
        start_block(claim, transaction->now);
}

/* Works a block, or a lack of room, into what the algorithm said. */
static void conclude(rn_claim *claim)
{
    rn_outcome *outcome = &claim->outcome;
    if (claim->blocked_for) {
        outcome->remaining = 0;
        outcome->reset_after = RN_MAX(outcome->reset_after, claim->blocked_for);
        if (claim->reason && outcome->retry_after != RATION_NEVER)
            outcome->retry_after = RN_MAX(outcome->retry_after, claim->blocked_for);
    }
    if (claim->reason == RATION_REASON_CAPACITY) {
        /* Nobody knows when room will free up, so the advice is one second. */
        outcome->retry_after = claim->limit->longest_wait / (RATION_MAX_WAIT / RATION_SECOND);
        outcome->remaining = 0;
    }
}

bool rn_transact(const rn_transaction *transaction, rn_claim *const *claims, size_t count)
{
    bool allowed = !transaction->vetoed;
    for (size_t i = 0; i < count; i++) {
        rn_claim *claim = claims[i];
        claim->segment = rn_table_lock(claim->table, claim->fingerprint);
        claim->reason = RATION_REASON_NONE;
        claim->uncounted = false;
        find(claim, transaction->now);
        judge(transaction, claim);
        allowed &= claim->shadow || !claim->reason;
    }
    for (size_t i = 0; i < count; i++) {
        if (transaction->op != RATION_PEEK)
            commit(transaction, claims[i], allowed);
        rn_unlock(&claims[i]->segment->lock);
        conclude(claims[i]);
    }
    return allowed;
}
