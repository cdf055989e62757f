/* The arithmetic of both buckets. `debt` is the use times the period, so each tick drains exactly
 * `rate` of it and no fraction of a token is ever rounded away. */
#ifndef RATION_CORE_ALGORITHM_BUCKET_H
#define RATION_CORE_ALGORITHM_BUCKET_H

#include "core/algorithm/algorithm.h"

static inline int64_t rn_drain_time(const rn_limit *limit, rn_wide debt, uint64_t rate)
{
    if (debt == 0)
        return 0;
    if (rate == 0)
        return limit->longest_wait;
    rn_wide ticks = rn_divide_up(debt, rate);
    return (int64_t)RN_MIN(ticks, (rn_wide)limit->longest_wait);
}

/* Decides on a bucket that holds `debt` now and drains at `rate` from now on. Returns the new debt.
 * With `queues`, an allowed request waits for all the debt ahead of it. */
RN_ALWAYS_INLINE rn_wide rn_bucket_decide(const rn_limit *limit, bool queues, rn_wide debt,
                                          uint64_t rate, const rn_ask *ask, rn_outcome *outcome)
{
    uint64_t period = (uint64_t)limit->period;
    if (rn_begin(limit, ask, outcome)) {
        rn_wide fits = (rn_wide)(limit->burst - ask->cost) * period;
        rn_wide patience = (rn_wide)(uint64_t)limit->max_delay * limit->count;
        rn_wide admits = limit->delay_bounds_queue ? patience : fits + patience;
        /* Use that saturated would never grow enough to be denied. */
        admits = RN_MIN(admits, (rn_wide)(RN_MAX_USED - ask->cost) * period);
        if (debt > admits)
            outcome->retry_after = rn_drain_time(limit, debt - admits, rate);
        else
            outcome->delay =
                rn_drain_time(limit, queues ? debt : rn_excess(debt, fits), limit->count);
    }

    rn_wide cost = (rn_wide)ask->cost * period;
    if (rn_charges(ask, outcome))
        debt = RN_MIN(debt + cost, (rn_wide)RN_MAX_USED * period);
    else if (ask->op == RATION_REFUND)
        debt = rn_excess(debt, cost);

    outcome->reset_after = rn_drain_time(limit, debt, rate);
    rn_finish(limit, debt, period, outcome);
    return debt;
}

#endif
