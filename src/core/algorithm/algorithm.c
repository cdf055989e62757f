#include "core/algorithm/algorithm.h"

extern const rn_algorithm rn_token_bucket, rn_leaky_bucket, rn_fixed_window, rn_sliding_log,
    rn_sliding_window, rn_concurrency;

const rn_algorithm *const rn_algorithms[RN_ALGORITHM_COUNT] = {
    [RATION_TOKEN_BUCKET] = &rn_token_bucket,     [RATION_LEAKY_BUCKET] = &rn_leaky_bucket,
    [RATION_FIXED_WINDOW] = &rn_fixed_window,     [RATION_SLIDING_LOG] = &rn_sliding_log,
    [RATION_SLIDING_WINDOW] = &rn_sliding_window, [RATION_CONCURRENCY] = &rn_concurrency,
};

int64_t rn_peak_per_period(ration_algorithm algorithm, const rn_limit *limit)
{
    const rn_algorithm *traits = rn_algorithms[algorithm];
    rn_wide peak = limit->count && traits->peak ? traits->peak(limit) : limit->count;
    return (int64_t)RN_MIN(peak, (rn_wide)INT64_MAX);
}
