#include "engine/durable.h"

#include "engine/fallback.h"
#include "engine/local.h"

static bool is_charged(const rn_decision *decision, const rn_claim *claim)
{
    return decision->answer.allowed && !claim->reason && !claim->uncounted && claim->cost > 0;
}

static bool changes_use(const rn_decision *decision, const rn_claim *claim)
{
    if (decision->op == RATION_RESET || decision->op == RATION_RELEASE)
        return true;
    return decision->op != RATION_PEEK && decision->op != RATION_REPORT &&
           is_charged(decision, claim);
}

static bool changes_block(const rn_decision *decision, const rn_claim *claim)
{
    return decision->op == RATION_RESET ||
           (decision->op == RATION_CHECK && claim->reason == RATION_REASON_LIMIT &&
            claim->block_for && claim->blocked_for);
}

static bool has_changes(const rn_decision *decision, const rn_part *part)
{
    return rn_is_kept_in_file(decision->engine, part->rule) &&
           (changes_use(decision, &part->claim) || changes_block(decision, &part->claim));
}

bool rn_durable_has_changes(const rn_decision *decision)
{
    for (size_t i = 0; i < decision->part_count; i++) {
        if (has_changes(decision, &decision->parts[i]))
            return true;
    }
    return false;
}

/* Logs and slots can be long, so only the part that an operation reaches is written. */
static rn_change change_of_use(const rn_decision *decision, const rn_claim *claim)
{
    rn_change change = {claim->table, claim->fingerprint, .kind = RN_RECORD_KEY};
    if (decision->op == RATION_RESET)
        return change;
    if (claim->table->algorithm->id == RATION_SLIDING_LOG) {
        change.kind = RN_RECORD_LOG_END;
        change.from_expiry = claim->now + claim->limit->period;
    } else if (claim->table->algorithm->id == RATION_CONCURRENCY) {
        change.kind = RN_RECORD_HOLD;
        change.hold = decision->hold;
        /* A released hold is nowhere, so there is no need to look for it. */
        change.from_expiry =
            decision->op == RATION_RELEASE ? INT64_MAX : claim->now + claim->limit->hold_for;
    }
    return change;
}

void rn_durable_gather(const rn_decision *decision, GArray *changes)
{
    for (size_t i = 0; i < decision->part_count; i++) {
        const rn_claim *claim = &decision->parts[i].claim;
        if (!rn_is_kept_in_file(decision->engine, decision->parts[i].rule))
            continue;
        if (changes_use(decision, claim)) {
            rn_change use = change_of_use(decision, claim);
            g_array_append_val(changes, use);
        }
        if (changes_block(decision, claim)) {
            rn_change block = {claim->table, claim->fingerprint, .kind = RN_RECORD_BLOCK};
            g_array_append_val(changes, block);
        }
    }
}

/* A refund after this time would come out of a window that the charge was not in. */
static int64_t window_end(const rn_claim *claim)
{
    int64_t drained_at = claim->now + claim->outcome.reset_after;
    if (claim->table->algorithm->id == RATION_SLIDING_WINDOW)
        return drained_at - claim->limit->period;
    return drained_at;
}

static void take_back(const rn_decision *decision, rn_claim *claim)
{
    const rn_algorithm *algorithm = claim->table->algorithm;
    bool is_hold = algorithm->id == RATION_CONCURRENCY;
    rn_segment *segment = rn_table_lock(claim->table, claim->fingerprint);
    rn_state *state = rn_segment_find(segment, claim->fingerprint);
    if (state && (is_hold || state->at < window_end(claim))) {
        rn_ask ask = {.op = is_hold ? RATION_RELEASE : RATION_REFUND,
                      .now = RN_MAX(claim->now, state->at),
                      .cost = claim->cost,
                      .hold = &decision->hold};
        algorithm->decide(claim->limit, state, &ask, &claim->outcome);
        rn_segment_note_drain(segment, ask.now, claim->outcome.reset_after);
    }
    rn_unlock(&segment->lock);
}

static bool denies(const rn_decision *decision, const rn_part *part)
{
    return decision->op == RATION_CHECK && rn_is_kept_in_file(decision->engine, part->rule) &&
           is_charged(decision, &part->claim) &&
           rn_on_store_error_of(part->rule, false) == RN_ON_ERROR_DENY;
}

bool rn_durable_fall_back(rn_decision *decision)
{
    decision->fell_back = true;
    bool is_denied = false;
    for (size_t i = 0; i < decision->part_count; i++)
        is_denied |= denies(decision, &decision->parts[i]) && !decision->parts[i].claim.shadow;

    for (size_t i = 0; i < decision->part_count; i++) {
        rn_part *part = &decision->parts[i];
        rn_claim *claim = &part->claim;
        bool is_denier = denies(decision, part);
        if (is_denied && part->source == RN_FROM_LEASE && !claim->reason)
            rn_lease_undo(part->counter->leases, decision->now_us, claim);
        if ((is_denied || is_denier) && RN_LOCAL_SOURCES & 1U << part->source &&
            is_charged(decision, claim))
            take_back(decision, claim);
        if (is_denier)
            rn_fallback_deny(claim);
    }
    return is_denied;
}
