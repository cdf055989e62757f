#include "core/algorithm/algorithm.h"

extern const rn_algorithm rn_leaky_bucket, rn_fixed_window, rn_sliding_log, rn_sliding_window,
    rn_concurrency, rn_distinct;

const rn_algorithm *const rn_algorithms[RN_ALGORITHM_COUNT] = {
    [RATION_TOKEN_BUCKET] = &rn_token_bucket,
    [RATION_LEAKY_BUCKET] = &rn_leaky_bucket,
    [RATION_FIXED_WINDOW] = &rn_fixed_window,
    [RATION_SLIDING_LOG] = &rn_sliding_log,
    [RATION_SLIDING_WINDOW] = &rn_sliding_window,
    [RATION_CONCURRENCY] = &rn_concurrency,
    [RATION_DISTINCT] = &rn_distinct,
};

int64_t rn_peak_per_period(ration_algorithm algorithm, const rn_limit *limit)
{
    const rn_algorithm *traits = rn_algorithms[algorithm];
    rn_wide peak = limit->count && traits->peak ? traits->peak(limit) : limit->count;
    return (int64_t)RN_MIN(peak, (rn_wide)INT64_MAX);
}

/* The greatest size is one that nothing is to reach. */
rn_pause rn_pause_until(const rn_algorithm *algorithm, const rn_limit *limit, int64_t end)
{
    if (!algorithm->resume || !limit->count || limit->burst >= RATION_MAX_COUNT)
        return (rn_pause){end, 0};
    rn_wide refill = rn_divide_up((rn_wide)limit->burst * (uint64_t)limit->period, limit->count);
    return (rn_pause){end, (int64_t)RN_MIN(refill, (rn_wide)limit->longest_wait)};
}

void rn_add_pause(const rn_algorithm *algorithm, const rn_limit *limit, rn_pause pause, int64_t now,
                  uint64_t cost, ration_reason reason, rn_outcome *outcome)
{
    int64_t left = pause.end - now;
    rn_outcome then = {0};
    outcome->is_paused = true;
    if (algorithm->resume && pause.refill) {
        rn_state empty = {0};
        algorithm->resume(limit, &empty, pause.end, pause);
        algorithm->decide(limit, &empty, &(rn_ask){RATION_PEEK, .now = pause.end, .cost = cost},
                          &then);
    }
    rn_add_block(outcome, reason, RN_MIN(left + RN_MAX(then.retry_after, 0), limit->longest_wait));
    outcome->reset_after =
        RN_MAX(outcome->reset_after, RN_MIN(left + then.reset_after, limit->longest_wait));
}
