/* The token bucket and the leaky bucket, which is the same state read as a queue. */
#include "core/algorithm/bucket.h"

#include "core/algorithm/narrow.h"

/* A key's debt is in the scale of its rule's period, unless the key was last under a limit in
 * another. It then carries that period, which is in microseconds, in bits that such a state has to
 * spare: a mark and the period's top in `rate`, and the rest of it in `debt_high`. */
#define OWN_PERIOD (UINT64_C(1) << 63)
#define RATE_BITS 50

static int64_t own_period(const rn_state *state)
{
    if (!(state->bucket.rate & OWN_PERIOD))
        return 0;
    return (int64_t)((state->bucket.rate & ~OWN_PERIOD) >> RATE_BITS << 32 |
                     state->bucket.debt_high >> 32);
}

static rn_state without_period(const rn_state *state)
{
    rn_state plain = *state;
    if (own_period(state)) {
        plain.bucket.rate &= (UINT64_C(1) << RATE_BITS) - 1;
        plain.bucket.debt_high &= UINT32_MAX;
    }
    return plain;
}

static rn_state with_period(rn_state plain, const rn_limit *limit)
{
    if (limit->home_period) {
        plain.bucket.rate |= OWN_PERIOD | (uint64_t)limit->period >> 32 << RATE_BITS;
        plain.bucket.debt_high |= (uint64_t)limit->period << 32;
    }
    return plain;
}

static bool changes_period(const rn_limit *limit, const rn_state *state)
{
    return limit->home_period || state->bucket.rate & OWN_PERIOD;
}

static rn_wide stored_debt(const rn_state *state)
{
    return (rn_wide)state->bucket.debt_high << 64 | state->bucket.debt_low;
}

static rn_wide debt_at(const rn_state *state, int64_t now)
{
    return rn_excess(stored_debt(state), (rn_wide)(uint64_t)(now - state->at) * state->bucket.rate);
}

static void store_debt(rn_state *state, int64_t now, rn_wide debt)
{
    state->at = now;
    state->bucket.debt_low = (uint64_t)debt;
    state->bucket.debt_high = (uint64_t)(debt >> 64);
}

RN_ALWAYS_INLINE void decide(const rn_limit *limit, bool queues, rn_state *state, const rn_ask *ask,
                             rn_outcome *outcome)
{
    rn_wide debt = debt_at(state, ask->now);

    /* The past drained at the old rate, and anything but a peek puts the future under the new one.
     * An empty bucket has no old rate, as it must answer like one that was reclaimed. */
    uint64_t old_rate = debt ? state->bucket.rate : 0;
    bool peeks = ask->op == RATION_PEEK;
    uint64_t rate = limit->count == 0 || (peeks && old_rate) ? old_rate : limit->count;
    bool changes_rate = !peeks && debt && rate != old_rate;

    debt = rn_bucket_decide(limit, queues, debt, rate, ask, outcome);

    if (rn_charges(ask, outcome) || ask->op == RATION_REFUND || changes_rate) {
        store_debt(state, ask->now, debt);
        state->bucket.rate = rate;
    }
}

/* The state in the limit's period. Use that changes its period is rounded up, and from now on
 * drains at the limit's rate. A limit of 0 has none, so it takes the key's period instead. */
static rn_state restate(rn_limit *limit, const rn_state *state, int64_t now)
{
    int64_t home = limit->home_period ? limit->home_period : limit->period;
    int64_t from = own_period(state) ? own_period(state) : home;
    rn_state plain = without_period(state);
    if (limit->count == 0) {
        limit->period = from;
        limit->home_period = from == home ? 0 : home;
    } else if (from != limit->period) {
        rn_wide debt = debt_at(&plain, now);
        uint64_t period = (uint64_t)limit->period;
        store_debt(&plain, now,
                   debt / (uint64_t)from * period +
                       rn_divide_up(debt % (uint64_t)from * period, (uint64_t)from));
        plain.bucket.rate = limit->count;
    }
    return plain;
}

RN_NEVER_INLINE void decide_restated(const rn_limit *given, bool queues, rn_state *state,
                                     const rn_ask *ask, rn_outcome *outcome)
{
    rn_limit limit = *given;
    rn_state plain = restate(&limit, state, ask->now);
    bool has_debt = debt_at(&plain, ask->now) > 0;
    decide(&limit, queues, &plain, ask, outcome);
    if (ask->op != RATION_PEEK &&
        (has_debt || rn_charges(ask, outcome) || ask->op == RATION_REFUND))
        *state = with_period(plain, &limit);
}

RN_NEVER_INLINE void decide_wide(const rn_limit *limit, rn_state *state, const rn_ask *ask,
                                 rn_outcome *outcome)
{
    if (changes_period(limit, state))
        decide_restated(limit, false, state, ask, outcome);
    else
        decide(limit, false, state, ask, outcome);
}

static void decide_token(const rn_limit *limit, rn_state *state, const rn_ask *ask,
                         rn_outcome *outcome)
{
    rn_narrow narrow;
    if (ask->op != RATION_CHECK || ask->vetoed || !rn_narrow_of(limit, &narrow) ||
        !rn_narrow_check(&narrow, state, ask->now, ask->cost, outcome))
        decide_wide(limit, state, ask, outcome);
}

static void decide_leaky(const rn_limit *limit, rn_state *state, const rn_ask *ask,
                         rn_outcome *outcome)
{
    if (changes_period(limit, state))
        decide_restated(limit, true, state, ask, outcome);
    else
        decide(limit, true, state, ask, outcome);
}

/* The whole burst at the first tick, then whatever drains until the last. */
static rn_wide peak(const rn_limit *limit)
{
    rn_wide period = (rn_wide)limit->period;
    rn_wide later_ticks = period - 1;
    rn_wide burst = limit->burst;
    rn_wide whole_per_tick = limit->count / period;

    /* A delay lets a request borrow what will drain within it. */
    if (limit->max_delay > 0 || burst > whole_per_tick + 1)
        return burst + limit->count * (later_ticks + (rn_wide)limit->max_delay) / period;
    if (burst <= whole_per_tick)
        return burst * period;

    /* This bucket must be empty before it takes its last unit, and it empties between two ticks.
     * What would have drained in the rest of that tick is lost. */
    rn_wide most = burst + whole_per_tick * later_ticks;
    rn_wide part_per_tick = limit->count % period;
    if (part_per_tick > 0)
        most += later_ticks / ((period + part_per_tick - 1) / part_per_tick);
    return most;
}

/* Debt drains oldest first. Once a charge has begun to drain it has kept later ones from draining
 * only by what is left of it, and to give back more would be to free those. */
static void undo(const rn_limit *given, rn_state *stored, const rn_ask *ask,
                 const rn_receipt *receipt)
{
    rn_limit restated = *given;
    const rn_limit *limit = &restated;
    rn_state plain = restate(&restated, stored, ask->now);
    rn_state *state = &plain;
    rn_wide cost = (rn_wide)receipt->cost * (uint64_t)limit->period;
    uint64_t whole_ticks = (uint64_t)RN_MAX(receipt->drained_at - receipt->at - 1, 0);
    rn_wide least_debt_then = RN_MAX(cost, (rn_wide)whole_ticks * limit->count);
    rn_wide drained = (rn_wide)(uint64_t)RN_MAX(state->at - receipt->at, 0) *
                      RN_MAX(limit->count, state->bucket.rate);
    rn_wide left = RN_MIN(cost, rn_excess(least_debt_then, drained));
    store_debt(state, ask->now, rn_excess(debt_at(state, ask->now), left));
    *stored = with_period(plain, limit);
}

static void settle(const rn_limit *given, rn_state *stored, int64_t now, const rn_receipt *receipt,
                   uint64_t kept)
{
    rn_limit limit = *given;
    rn_state plain = restate(&limit, stored, now);
    uint64_t period = (uint64_t)limit.period;
    rn_wide debt = debt_at(&plain, now);
    rn_wide ahead = (rn_wide)(uint64_t)RN_MAX(receipt->drained_at - now, 0) *
                    RN_MAX(limit.count, plain.bucket.rate);
    rn_wide freed =
        RN_MIN(rn_excess(debt, (rn_wide)kept * period), (rn_wide)receipt->cost * period);
    store_debt(&plain, now, debt - RN_MIN(freed, ahead));
    *stored = with_period(plain, &limit);
}

static void resume(const rn_limit *given, rn_state *stored, int64_t now, rn_pause pause)
{
    rn_limit limit = *given;
    if (limit.count == 0 || limit.burst >= RATION_MAX_COUNT)
        return;
    rn_state plain = restate(&limit, stored, now);
    rn_wide empty = RN_MIN((rn_wide)limit.burst * (uint64_t)limit.period,
                           (rn_wide)(uint64_t)pause.refill * limit.count);
    rn_wide least = rn_excess(empty, (rn_wide)(uint64_t)(now - pause.end) * limit.count);
    if (least <= debt_at(&plain, now))
        return;
    store_debt(&plain, now, least);
    plain.bucket.rate = limit.count;
    *stored = with_period(plain, &limit);
}

/* All that drains after the next unit is whole units. An outcome from a lease, from an earlier
 * rate or with a saturated wait may not add up, but no unit takes longer than its own time. */
static int64_t refill_after(const rn_limit *limit, ration_op op, const rn_outcome *outcome)
{
    (void)op;
    uint64_t period = (uint64_t)limit->period;
    rn_wide later =
        rn_divide((rn_wide)(limit->burst - outcome->remaining - 1) * period, limit->count);
    bool adds_up =
        later < (rn_wide)outcome->reset_after && outcome->reset_after < limit->longest_wait;
    int64_t wait = outcome->reset_after - (adds_up ? (int64_t)later : 0);
    return outcome->remaining ? RN_MIN(wait, rn_drain_time(limit, period, limit->count)) : wait;
}

static inline int64_t plainly_drained_at(const rn_state *state)
{
    rn_wide debt = stored_debt(state);
    if (state->bucket.rate == 0)
        return debt ? INT64_MAX : state->at;
    rn_wide time = (uint64_t)state->at + rn_divide_up(debt, state->bucket.rate);
    return (int64_t)RN_MIN(time, (rn_wide)INT64_MAX);
}

/* A sweep asks this of every key, so most must be spared the copy. */
static int64_t drained_at(const rn_state *state)
{
    if (!(state->bucket.rate & OWN_PERIOD))
        return plainly_drained_at(state);
    rn_state plain = without_period(state);
    return plainly_drained_at(&plain);
}

#define BUCKET                                                                                     \
    .is_bucket = true, .scales_use = true, .peak = peak, .undo = undo, .drained_at = drained_at,   \
    .refill_after = refill_after, .settle = settle,                                                \
    .saved = {3, {RN_AT(bucket.debt_low), RN_AT(bucket.debt_high), RN_AT(bucket.rate)}, 0}

const rn_algorithm rn_token_bucket = {
    RATION_TOKEN_BUCKET,    "token_bucket",    BUCKET,
    .can_delay = true,      .can_lease = true, .can_be_fair = true,
    .decide = decide_token, .resume = resume};
const rn_algorithm rn_leaky_bucket = {RATION_LEAKY_BUCKET, "leaky_bucket", BUCKET, .queues = true,
                                      .decide = decide_leaky};
