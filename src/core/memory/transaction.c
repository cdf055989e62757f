/* Locks every key, judges each without changing it, and then charges all or none. */
#include "core/memory/transaction.h"

#include "core/algorithm/vote.h"

static bool is_new(const rn_part *part)
{
    return part->state == &part->fresh;
}

static rn_state *find_block(const rn_part *part)
{
    return rn_segment_find(part->segment, part->fingerprint | RN_BLOCK_BIT);
}

/* A key that was swept has no last charge to hold the time back to. Its segment's record does that,
 * for a thread that read the clock before another swept. */
static inline void find(rn_part *part, int64_t now)
{
    part->state = rn_segment_find(part->segment, part->fingerprint);
    if (!part->state) {
        part->fresh = (rn_state){.at = part->segment->forgotten_until};
        part->state = &part->fresh;
    }
    part->now = RN_MAX(now, part->state->at);
}

static inline const rn_hold_id *hold_of(const rn_transaction *transaction, const rn_part *part)
{
    return part->details && part->details->value ? part->details->value : transaction->hold;
}

static inline void ask(const rn_transaction *transaction, rn_part *part, ration_op op, bool vetoed)
{
    rn_ask question = {
        op, vetoed, part->now, part->cost, hold_of(transaction, part), part->table->jumps};
    part->table->algorithm->decide(part->limit, part->state, &question, &part->outcome);
}

/* Judges a check by making it on a copy, which spares a second decision if all allow. */
static inline void rehearse(rn_part *part)
{
    rn_ask question = {
        .op = RATION_CHECK, .now = part->now, .cost = part->cost, .jumps = part->table->jumps};
    part->rehearsal = *part->state;
    part->table->algorithm->decide(part->limit, &part->rehearsal, &question, &part->outcome);
}

static bool make_room(rn_part *part, int64_t now)
{
    bool has_reclaimed = false;
    while (!rn_table_make_room(part->table, &part->segment, part->fingerprint, now)) {
        bool has_swept = !has_reclaimed && rn_memory_reclaim(part->table->memory, now);
        has_reclaimed = true;
        if (!has_swept && !rn_memory_make_way(part->table->memory, now))
            return false;
    }
    return true;
}

static bool reserve(rn_part *part, int64_t now)
{
    rn_table *table = part->table;
    if (table->algorithm->reserve(part->limit, part->state, part->now, &table->account))
        return true;
    rn_segment_sweep(part->segment, table->algorithm, &table->account, now);
    rn_memory_reclaim(part->table->memory, now);
    find(part, now);
    while (!table->algorithm->reserve(part->limit, part->state, part->now, &table->account)) {
        if (!rn_memory_make_way(part->table->memory, now))
            return !table->algorithm->needs_reserve;
    }
    return true;
}

/* Gets all the memory that charging will need, so that committing cannot fail. */
static bool secure(const rn_transaction *transaction, rn_part *part)
{
    if (is_new(part) && !make_room(part, transaction->now))
        return false;
    return !part->table->algorithm->reserve || part->op == RATION_PEEK ||
           reserve(part, transaction->now);
}

static bool has_resumed(const rn_part *part)
{
    return part->pause.refill && part->now >= part->pause.end && part->table->algorithm->resume;
}

/* Each caller finds a bucket as if it had been empty, at its own size, when the pause ended. A peek
 * sees that on a copy. */
RN_NEVER_INLINE void meet_pause(rn_part *part, rn_pause pause)
{
    part->pause = pause;
    if (!has_resumed(part))
        return;
    if (!is_new(part) && part->op == RATION_PEEK) {
        part->rehearsal = *part->state;
        part->state = &part->rehearsal;
    }
    part->table->algorithm->resume(part->limit, part->state, part->now, pause);
}

static inline void lock_key(const rn_transaction *transaction, rn_part *part)
{
    part->segment = rn_table_lock(part->table, part->fingerprint);
    part->reason = RATION_REASON_NONE;
    part->uncounted = part->charged = part->overdrew = false;
    part->op = part->peeks && transaction->op == RATION_CHECK ? RATION_PEEK : transaction->op;
    part->pause = (rn_pause){0};
    find(part, transaction->now);
    const rn_state *block =
        part->block_for || rn_table_has_pauses(part->table, part->now) ? find_block(part) : NULL;
    part->blocked_for = block && part->block_for ? RN_MAX(block->at - part->now, 0) : 0;
    if (block && part->now < block->block.pause_end + (int64_t)block->block.refill)
        meet_pause(part, rn_pause_of(&block->block));
}

/* A value that is counted needs no more room to be renewed. */
static bool renews_value(const rn_transaction *transaction, rn_part *part)
{
    if (!part->table->algorithm->counts_values)
        return false;
    ask(transaction, part, RATION_PEEK, false);
    return part->outcome.was_held;
}

static void judge(const rn_transaction *transaction, rn_part *part)
{
    bool would_charge = part->op == RATION_CHARGE;
    part->rehearsed = part->op == RATION_CHECK && !part->table->algorithm->reserve;
    if (rn_may_deny(part->op)) {
        if (part->rehearsed)
            rehearse(part);
        else
            ask(transaction, part, RATION_PEEK, false);
        if (part->blocked_for)
            part->reason = RATION_REASON_BLOCKED;
        else if (part->now < part->pause.end)
            part->reason = RATION_REASON_PAUSED;
        else if (part->outcome.retry_after)
            part->reason = RATION_REASON_LIMIT;
        else if (part->details)
            part->reason = part->details->refusal;
        would_charge = part->reason == RATION_REASON_NONE;
    } else if (part->op == RATION_RENEW && !is_new(part)) {
        secure(transaction, part); /* which only spares it some work */
    }

    if (!would_charge || part->cost == 0 || secure(transaction, part) ||
        renews_value(transaction, part))
        return;
    if (part->allow_when_full || part->op == RATION_CHARGE)
        part->uncounted = true;
    else
        part->reason = RATION_REASON_CAPACITY;
}

static void discard(rn_part *part)
{
    if (part->table->algorithm->discard)
        part->table->algorithm->discard(part->state, &part->table->account);
}

static void note_block(rn_part *part, const rn_state *block)
{
    int64_t kept_until = rn_block_kept_until(&block->block, block->at);
    rn_segment_note_drain(part->segment, part->now, RN_MAX(kept_until - part->now, 0));
    rn_table_note_cell(part->table, part->segment, part->fingerprint | RN_BLOCK_BIT);
}

static void forget(rn_part *part)
{
    discard(part);
    *part->state = (rn_state){0};
    rn_table_note_cell(part->table, part->segment, part->fingerprint);
    rn_state *block = find_block(part);
    if (block) {
        *block = (rn_state){0};
        rn_table_note_cell(part->table, part->segment, part->fingerprint | RN_BLOCK_BIT);
    }
    part->blocked_for = 0;
    part->pause = (rn_pause){0};
}

/* With no cell left at all, the block takes that of its key. So that this forgives nothing, it then
 * lasts until the key's use would have drained, if that is later. */
static bool replace_with_block(rn_part *part, rn_state *started)
{
    rn_state *state = rn_segment_find(part->segment, part->fingerprint);
    if (!state)
        return false;
    started->at = RN_MAX(started->at, part->table->algorithm->drained_at(state));
    started->block.replaces_key = true;
    part->state = state;
    discard(part);
    *(rn_cell *)((char *)state - offsetof(rn_cell, state)) =
        (rn_cell){part->fingerprint | RN_BLOCK_BIT, *started};
    return true;
}

static rn_state copy_block(const rn_part *part)
{
    const rn_state *block = find_block(part);
    return block ? *block : (rn_state){0};
}

/* A block may take one of the cells that keys leave spare, so a full store still locks keys out. */
static bool store_block(rn_part *part, const rn_state *changed, int64_t now)
{
    rn_state *block = find_block(part);
    if (block)
        *block = *changed;
    else if (make_room(part, now) || part->segment->count < rn_segment_capacity(part->segment))
        rn_segment_insert(part->segment, part->fingerprint | RN_BLOCK_BIT, changed);
    else
        return false;
    return true;
}

static void start_block(rn_part *part, int64_t now)
{
    const rn_growth *growth = part->details ? part->details->growth : NULL;
    rn_state started = copy_block(part);
    started.block.replaces_key = false;
    started.at =
        part->now + (growth ? rn_block_grow(&started.block, growth, part->now) : part->block_for);
    if (!store_block(part, &started, now) && !replace_with_block(part, &started))
        return;
    part->blocked_for = started.at - part->now;
    note_block(part, &started);
}

static void start_pause(rn_part *part, int64_t now)
{
    rn_state changed = copy_block(part);
    rn_pause pause = part->details->pause;
    rn_block_add_pause(&changed.block, (rn_pause){part->now + pause.end, pause.refill});
    part->uncounted = !store_block(part, &changed, now);
    if (part->uncounted)
        return;
    part->pause = rn_pause_of(&changed.block);
    rn_table_note_pause(part->table, part->pause);
    note_block(part, &changed);
}

static void note_change(rn_part *part, int64_t since, bool frees)
{
    rn_table_note_change(part->table, part->segment, since);
    if (frees && RN_RELAXED(part->table->is_saved))
        part->segment->changes.frees = true;
}

/* The figures are then those of the use that it leaves. */
static void overdraw(const rn_transaction *transaction, rn_part *part)
{
    const rn_algorithm *algorithm = part->table->algorithm;
    uint64_t units = rn_overdraft_units(algorithm, part->limit, part->state, part->now, part->cost,
                                        part->table->jumps);
    part->overdrew = true;
    part->charged = units && secure(transaction, part);
    if (part->charged) {
        rn_ask charge = {
            .op = RATION_CHARGE, .now = part->now, .cost = units, .jumps = part->table->jumps};
        algorithm->decide(part->limit, part->state, &charge, &part->outcome);
        if (part->reason)
            ask(transaction, part, RATION_PEEK, false);
    }
    part->cost = units;
}

static void commit(const rn_transaction *transaction, rn_part *part, bool allowed)
{
    ration_op op = part->op;
    if (op == RATION_RESET)
        forget(part);
    if (op == RATION_CHARGE && part->uncounted)
        op = RATION_REPORT; /* only measures */
    bool vetoed = !allowed || part->reason || part->uncounted;
    part->charged = op == RATION_CHARGE || (op == RATION_CHECK && !vetoed);
    if (part->rehearsed && !vetoed)
        *part->state = part->rehearsal;
    else
        ask(transaction, part, op, vetoed);
    if (op == RATION_CHECK && rn_overdraws(part->overdraft, part->reason, allowed))
        overdraw(transaction, part);

    if (rn_can_expire(op) && !part->outcome.was_held)
        part->reason = RATION_REASON_EXPIRED;

    bool frees = rn_operation_of(op)->gives_back;
    if (frees || part->charged || op == RATION_RENEW) /* a key that was reset has no time */
        note_change(part, part->state->at ? part->state->at : part->now, frees);

    /* Only a charge has made sure of a cell, and a pause can be met again. */
    if (is_new(part) && (part->outcome.reset_after == 0 ||
                         (part->pause.refill && !make_room(part, transaction->now)))) {
        discard(part);
    } else {
        if (is_new(part))
            rn_segment_insert(part->segment, part->fingerprint, &part->fresh);
        rn_segment_note_drain(part->segment, part->now, part->outcome.reset_after);
    }

    if (part->block_for && part->reason == RATION_REASON_LIMIT &&
        part->outcome.retry_after != RATION_NEVER && !part->starts_no_block && !has_resumed(part))
        start_block(part, transaction->now);
    if (op == RATION_PAUSE && part->details && part->details->pause.end)
        start_pause(part, transaction->now);
}

/* Works a block, a pause, a refusal or a lack of room into what the algorithm said. */
static void conclude(rn_part *part)
{
    rn_outcome *outcome = &part->outcome;
    if (part->reason == RATION_REASON_EXPIRED)
        outcome->retry_after = RATION_NEVER;
    rn_add_block(outcome, part->reason, part->blocked_for);
    if (part->now < part->pause.end)
        rn_add_pause(part->table->algorithm, part->limit, part->pause, part->now, part->cost,
                     part->reason, outcome);
    if (part->reason == RATION_REASON_LIMIT && part->details && part->details->refused_for) {
        outcome->retry_after = part->details->refused_for;
        outcome->remaining = 0;
    }
    if (part->reason == RATION_REASON_CAPACITY) {
        /* Nobody knows when room will free up, so the advice is one second. */
        outcome->retry_after = part->limit->longest_wait / (RATION_MAX_WAIT / RATION_SECOND);
        outcome->remaining = 0;
    }
}

bool rn_transact(const rn_transaction *transaction, rn_part *const *parts, size_t count)
{
    rn_vote vote = {.is_denied = transaction->vetoed};
    for (size_t i = 0; i < count; i++) {
        rn_part *part = parts[i];
        lock_key(transaction, part);
        judge(transaction, part);
        rn_vote_add(&vote, part->shadow, part->any_of, part->reason);
    }
    bool allowed = rn_vote_allows(vote);
    for (size_t i = 0; i < count; i++) {
        if (parts[i]->op != RATION_PEEK)
            commit(transaction, parts[i], allowed);
        rn_unlock(&parts[i]->segment->lock);
        conclude(parts[i]);
    }
    return allowed;
}

/* A pause that has ended since the charge emptied the bucket whatever that cost. */
static void take_back(const rn_transaction *transaction, rn_part *part, const rn_receipt *receipt)
{
    const rn_algorithm *algorithm = part->table->algorithm;
    rn_ask question = {
        .now = part->now, .hold = hold_of(transaction, part), .jumps = part->table->jumps};
    if (!part->details || !part->details->settles || !algorithm->settle)
        algorithm->undo(part->limit, part->state, &question, receipt);
    else if (!has_resumed(part) || receipt->at >= part->pause.end)
        algorithm->settle(part->limit, part->state, part->now, receipt, part->details->kept);
}

static void end_block(rn_part *part)
{
    rn_state *block = find_block(part);
    if (block->block.replaces_key)
        return;
    block->at = part->blocked_for = 0;
    rn_block_shrink(&block->block);
    rn_table_note_cell(part->table, part->segment, part->fingerprint | RN_BLOCK_BIT);
}

void rn_undo(const rn_transaction *transaction, rn_part *part, const rn_receipt *receipt)
{
    part->peeks = false;
    lock_key(transaction, part);
    if (!is_new(part) && receipt->cost)
        take_back(transaction, part, receipt);
    if (receipt->cost)
        note_change(part, RN_MIN(receipt->at, part->state->at ? part->state->at : part->now), true);
    ask(transaction, part, RATION_REPORT, false);
    if (part->blocked_for && receipt->cost && part->outcome.remaining >= receipt->cost &&
        !(part->details && part->details->settles))
        end_block(part);
    rn_segment_note_drain(part->segment, part->now, part->outcome.reset_after);
    rn_unlock(&part->segment->lock);
    conclude(part);
}
