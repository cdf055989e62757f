#include "core/limiter/terms.h"

#include <string.h>

ration_status rn_limit_from_options(const ration_options *options, rn_limit *limit)
{
    static const ration_options unset;
    if (!options || memcmp(options->reserved, unset.reserved, sizeof unset.reserved) != 0)
        return RATION_ERROR_ARGUMENT;
    const rn_algorithm *algorithm = rn_algorithm_of(options->algorithm);
    if (!algorithm || algorithm->holds_slots)
        return RATION_ERROR_ALGORITHM;
    if (options->count > RATION_MAX_COUNT)
        return RATION_ERROR_COUNT;
    if (options->period_ns < RATION_MIN_PERIOD || options->period_ns > RATION_MAX_PERIOD)
        return RATION_ERROR_PERIOD;
    bool takes_burst = algorithm->is_bucket && options->count > 0;
    if (options->burst > (takes_burst ? RATION_MAX_COUNT : 0))
        return RATION_ERROR_BURST;
    *limit = (rn_limit){.count = options->count,
                        .burst = options->burst ? options->burst : options->count,
                        .period = options->period_ns,
                        .longest_wait = RATION_MAX_WAIT};
    return RATION_OK;
}

ration_status rn_fail(ration_status status, ration_result *result)
{
    if (result)
        *result = (ration_result){.retry_after_ns = RATION_NEVER};
    return status;
}

void rn_wait(rn_clock *clock, ration_algorithm algorithm, rn_limit limit, int64_t timeout_ns,
             rn_attempt_fn attempt, void *context, ration_result *result)
{
    ration_result last;
    bool gives_turns = rn_algorithm_of(algorithm)->is_bucket;
    limit.delay_bounds_queue = rn_algorithm_of(algorithm)->queues;
    int64_t left_ns = RN_MIN(RN_MAX(timeout_ns, 0), RATION_MAX_WAIT);
    for (;;) {
        limit.max_delay = left_ns;
        attempt(context, &limit, &last);
        if (last.allowed || last.retry_after_ns == RATION_NEVER || last.retry_after_ns > left_ns ||
            (gives_turns && last.reason == RATION_REASON_LIMIT))
            break;
        int64_t before_ns = rn_clock_now_ns(clock);
        rn_clock_sleep(clock, last.retry_after_ns);
        int64_t slept_ns = rn_clock_now_ns(clock) - before_ns;
        left_ns = RN_MAX(left_ns - RN_MAX(slept_ns, last.retry_after_ns), 0);
    }
    if (last.delay_ns > 0)
        rn_clock_sleep(clock, last.delay_ns);
    last.reset_after_ns = RN_MAX(last.reset_after_ns - last.delay_ns, 0);
    last.delay_ns = 0;
    if (result)
        *result = last;
}
