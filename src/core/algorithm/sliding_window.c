/* The sliding window: the current window's count, plus the previous window's weighted by the share
 * of it that a period ending now still covers. */
#include "core/algorithm/algorithm.h"

/* How long before a window's end the weight of `previous` has fallen to `room`, which is less. */
static int64_t fits_before_end(const rn_limit *limit, uint64_t previous, uint64_t room)
{
    return (int64_t)rn_divide((rn_wide)room * (uint64_t)limit->period, previous);
}

static int64_t wait_to_fit(const rn_limit *limit, uint64_t previous, uint64_t current, int64_t left,
                           uint64_t cost)
{
    uint64_t room = limit->count - cost;
    if (current > room)
        return left + limit->period - fits_before_end(limit, current, room);
    room -= current;
    if ((rn_wide)previous * (uint64_t)left <= (rn_wide)room * (uint64_t)limit->period)
        return 0;
    return left - fits_before_end(limit, previous, room);
}

/* Windows begin at multiples of the period. But after a jump of the clock a state file's times may
 * have been moved, so a key then keeps its own windows until it drains, which is at one's end, and
 * then starts anew. */
static int64_t window_start(const rn_limit *limit, const rn_state *state, const rn_ask *ask,
                            int64_t time)
{
    int64_t left = state->sliding.drained_at - time;
    if (!ask->jumps || !atomic_load_explicit(&ask->jumps->at_ns, memory_order_relaxed))
        return time - time % limit->period;
    return left > 0 ? time + (left - 1) % limit->period + 1 - limit->period : time;
}

static void decide(const rn_limit *limit, rn_state *state, const rn_ask *ask, rn_outcome *outcome)
{
    int64_t start = window_start(limit, state, ask, ask->now);
    int64_t left = start + limit->period - ask->now;
    uint64_t previous = 0;
    uint64_t current = 0;
    if (state->at >= start) {
        previous = state->sliding.previous;
        current = state->sliding.current;
    } else if (state->at >= start - limit->period) {
        previous = state->sliding.current;
    }

    if (rn_begin(limit, ask, outcome))
        outcome->retry_after = wait_to_fit(limit, previous, current, left, ask->cost);

    bool changed = rn_adjust(ask, outcome, &current);
    outcome->reset_after = current ? left + limit->period : previous ? left : 0;
    outcome->previous = previous;
    if (changed) {
        state->at = ask->now;
        state->sliding.previous = previous;
        state->sliding.current = current;
        state->sliding.drained_at = ask->now + outcome->reset_after;
    }
    uint64_t period = (uint64_t)limit->period;
    rn_finish(limit, (rn_wide)previous * (uint64_t)left + (rn_wide)current * period, period,
              outcome);
}

/* The count at a window's last tick. The span ends two ticks before the next window does, when
 * that count still weighs 2/period of itself. */
static rn_wide peak(const rn_limit *limit)
{
    return limit->count +
           (rn_wide)limit->count * (rn_wide)(limit->period - 2) / (rn_wide)limit->period;
}

static void undo(const rn_limit *limit, rn_state *state, const rn_ask *ask,
                 const rn_receipt *receipt)
{
    int64_t start = window_start(limit, state, ask, state->at);
    if (receipt->at < start - limit->period)
        return;
    uint64_t *used = receipt->at >= start ? &state->sliding.current : &state->sliding.previous;
    *used -= RN_MIN(*used, receipt->cost);
    if (state->sliding.current == 0)
        state->sliding.drained_at = state->sliding.previous ? start + limit->period : state->at;
}

static int64_t refill_after(const rn_limit *limit, ration_op op, const rn_outcome *outcome)
{
    if (!outcome->remaining && !rn_may_deny(op))
        return outcome->reset_after; /* it may be overdrawn by any amount */
    int64_t left = (outcome->reset_after - 1) % limit->period + 1;
    rn_wide weight =
        rn_divide_up((rn_wide)outcome->previous * (uint64_t)left, (uint64_t)limit->period);
    uint64_t current = (uint64_t)rn_excess(limit->count - outcome->remaining, weight);
    return wait_to_fit(limit, outcome->previous, current, left, outcome->remaining + 1);
}

static int64_t drained_at(const rn_state *state)
{
    return state->sliding.drained_at;
}

const rn_algorithm rn_sliding_window = {
    RATION_SLIDING_WINDOW,
    "sliding_window",
    .is_estimate = true,
    .scales_use = true,
    .peak = peak,
    .saved = {3,
              {RN_AT(sliding.previous), RN_AT(sliding.current), RN_AT(sliding.drained_at)},
              RN_AT(sliding.drained_at)},
    .decide = decide,
    .undo = undo,
    .refill_after = refill_after,
    .drained_at = drained_at,
};
