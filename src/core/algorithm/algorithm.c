#include "core/algorithm/algorithm.h"

extern const rn_algorithm rn_token_bucket, rn_leaky_bucket, rn_fixed_window, rn_sliding_log,
    rn_sliding_window, rn_concurrency;

const rn_algorithm *rn_algorithm_of(ration_algorithm algorithm)
{
    static const rn_algorithm *const algorithms[RN_ALGORITHM_COUNT] = {
        [RATION_TOKEN_BUCKET] = &rn_token_bucket,     [RATION_LEAKY_BUCKET] = &rn_leaky_bucket,
        [RATION_FIXED_WINDOW] = &rn_fixed_window,     [RATION_SLIDING_LOG] = &rn_sliding_log,
        [RATION_SLIDING_WINDOW] = &rn_sliding_window, [RATION_CONCURRENCY] = &rn_concurrency,
    };
    return (size_t)algorithm < RN_ALGORITHM_COUNT ? algorithms[algorithm] : NULL;
}
