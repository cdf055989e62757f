/* What the bucket and the limiter share: reading options, writing results, and waiting. */
#ifndef RATION_CORE_LIMITER_TERMS_H
#define RATION_CORE_LIMITER_TERMS_H

#include "core/algorithm/algorithm.h"
#include "core/base/clock.h"

ration_status rn_limit_from_options(const ration_options *options, rn_limit *limit);

/* Returns `status`, having made any `result` say "not allowed". */
ration_status rn_fail(ration_status status, ration_result *result);

static inline void rn_write_result(const rn_outcome *outcome, ration_reason reason, bool uncounted,
                                   ration_result *result)
{
    if (!result)
        return;
    *result = (ration_result){.allowed = reason == RATION_REASON_NONE,
                              .uncounted = uncounted,
                              .reason = reason,
                              .remaining = outcome->remaining,
                              .retry_after_ns = outcome->retry_after,
                              .reset_after_ns = outcome->reset_after,
                              .delay_ns = reason ? 0 : outcome->delay};
}

/* Checks once under `limit`. */
typedef void (*rn_attempt_fn)(void *context, const rn_limit *limit, ration_result *result);

/* Attempts and sleeps until the caller may go ahead, or cannot within `timeout_ns`. A bucket is
 * charged at the first attempt, for a turn that lies ahead, so oversleeping costs no rate. */
void rn_wait(rn_clock *clock, ration_algorithm algorithm, rn_limit limit, int64_t timeout_ns,
             rn_attempt_fn attempt, void *context, ration_result *result);

#endif
