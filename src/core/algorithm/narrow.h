/* A token bucket's check in a third of the instructions of bucket.h, for a plain limit whose sums
 * fit one word. */
#ifndef RATION_CORE_ALGORITHM_NARROW_H
#define RATION_CORE_ALGORITHM_NARROW_H

#include "core/algorithm/algorithm.h"

typedef struct rn_narrow {
    rn_divisor rate, period;
    uint64_t burst;
    uint64_t size; /* the debt of a whole burst */
    int64_t longest_wait;
} rn_narrow;

/* False for a limit that is not such. */
RN_ALWAYS_INLINE bool rn_narrow_of(const rn_limit *limit, rn_narrow *narrow)
{
    *narrow = (rn_narrow){.rate.value = limit->count,
                          .period.value = (uint64_t)limit->period,
                          .burst = limit->burst,
                          .longest_wait = limit->longest_wait};
    return limit->count && !(limit->max_delay | limit->home_period | limit->degrade_ppm) &&
           !__builtin_mul_overflow(limit->burst, narrow->period.value, &narrow->size);
}

/* The same for a limit that will serve many times. Its `burst` is 0 if the limit is not such. */
static inline rn_narrow rn_narrow_prepare(const rn_limit *limit)
{
    rn_narrow narrow;
    if (!rn_narrow_of(limit, &narrow))
        return (rn_narrow){0};
    narrow.rate = rn_divisor_of(narrow.rate.value);
    narrow.period = rn_divisor_of(narrow.period.value);
    return narrow;
}

RN_ALWAYS_INLINE int64_t rn_narrow_drain_time(const rn_narrow *narrow, uint64_t debt)
{
    uint64_t ticks = debt ? rn_quotient(debt - 1, narrow->rate) + 1 : 0;
    return (int64_t)RN_MIN(ticks, (uint64_t)narrow->longest_wait);
}

/* Checks a cost of at most the burst against a debt of at most the size. Returns the new debt. */
RN_ALWAYS_INLINE uint64_t rn_narrow_decide(const rn_narrow *narrow, uint64_t debt, uint64_t cost,
                                           rn_outcome *outcome)
{
    uint64_t charge = cost * narrow->period.value;
    /* Field by field, as the compiler may clear a whole struct with a slow string instruction. */
    outcome->retry_after = outcome->delay = outcome->frees_after = 0;
    outcome->degraded = outcome->was_held = outcome->is_paused = false;
    if (debt > narrow->size - charge)
        outcome->retry_after = rn_narrow_drain_time(narrow, debt - (narrow->size - charge));
    else
        debt += charge;
    outcome->reset_after = rn_narrow_drain_time(narrow, debt);
    outcome->remaining = rn_quotient(narrow->size - debt, narrow->period);
    outcome->used = narrow->burst - outcome->remaining;
    return debt;
}

/* The same on a key's state. False, having done nothing, if that is under another limit or is
 * overdrawn, or if the cost can never fit. */
RN_ALWAYS_INLINE bool rn_narrow_check(const rn_narrow *narrow, rn_state *state, int64_t now,
                                      uint64_t cost, rn_outcome *outcome)
{
    uint64_t debt = state->bucket.debt_low;
    uint64_t drained = 0;
    if (state->bucket.debt_high || (state->bucket.rate != narrow->rate.value && debt) ||
        cost > narrow->burst || debt > narrow->size)
        return false;
    if (__builtin_mul_overflow((uint64_t)(now - state->at), narrow->rate.value, &drained))
        drained = debt;
    debt = rn_narrow_decide(narrow, debt - RN_MIN(debt, drained), cost, outcome);
    if (!outcome->retry_after) {
        state->at = now;
        state->bucket.debt_low = debt;
        state->bucket.rate = narrow->rate.value;
    }
    return true;
}

#endif
