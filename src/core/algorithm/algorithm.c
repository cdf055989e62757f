#include "core/algorithm/algorithm.h"

const rn_algorithm *rn_algorithm_of(ration_algorithm algorithm)
{
    static const rn_algorithm *const algorithms[] = {
        [RATION_TOKEN_BUCKET] = &rn_token_bucket,     [RATION_LEAKY_BUCKET] = &rn_leaky_bucket,
        [RATION_FIXED_WINDOW] = &rn_fixed_window,     [RATION_SLIDING_LOG] = &rn_sliding_log,
        [RATION_SLIDING_WINDOW] = &rn_sliding_window, [RATION_CONCURRENCY] = &rn_concurrency,
    };
    return algorithms[algorithm];
}
