/* One token bucket in one double word: the time at which it will be empty, times its count. The
 * debt is how far that lies ahead of now, so draining writes nothing, and a charge is one
 * compare-and-swap. 128 bits count every limit exactly and never wrap. */
#include "core/algorithm/bucket.h"
#include "core/limiter/terms.h"

#include <stdalign.h>
#include <stdlib.h>

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps cache lines apart
struct ration_bucket {
    union {
        rn_wide whole;
        uint64_t halves[2];
    } empty_at;
    _Atomic int64_t charged_ns; /* kept only under an injected clock, which may step back */

    alignas(RN_CACHE_LINE) rn_limit limit;
    rn_clock clock;
};

enum {
    HIGH = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
    LOW = !HIGH
};

/* Reads without writing, so that denials on many cores do not fight over the line. */
static inline rn_wide load(const ration_bucket *bucket)
{
    const uint64_t *halves = bucket->empty_at.halves;
    for (;;) {
        uint64_t high = __atomic_load_n(&halves[HIGH], __ATOMIC_ACQUIRE);
        uint64_t low = __atomic_load_n(&halves[LOW], __ATOMIC_ACQUIRE);
        if (high == __atomic_load_n(&halves[HIGH], __ATOMIC_ACQUIRE))
            return (rn_wide)high << 64 | low;
    }
}

/* Called after `load`: a time from before another thread's charge would overstate the debt. */
static inline int64_t now_ns(ration_bucket *bucket)
{
    int64_t time_ns = rn_clock_now_ns(&bucket->clock);
    int64_t charged_ns = atomic_load_explicit(&bucket->charged_ns, memory_order_relaxed);
    return RN_MAX(time_ns, charged_ns);
}

static inline bool swap(ration_bucket *bucket, rn_wide seen, rn_wide wanted, int64_t time_ns)
{
    if (bucket->clock.injected.now_ns) {
        int64_t charged_ns = bucket->charged_ns;
        while (charged_ns < time_ns &&
               !atomic_compare_exchange_weak(&bucket->charged_ns, &charged_ns, time_ns))
            continue;
    }
    return __sync_bool_compare_and_swap(&bucket->empty_at.whole, seen, wanted);
}

static void run(ration_bucket *bucket, const rn_limit *limit, ration_op op, uint64_t cost,
                ration_result *result)
{
    rn_ask ask = {.op = op, .cost = cost};
    rn_outcome outcome;
    for (;;) {
        rn_wide seen = load(bucket);
        ask.now = now_ns(bucket);
        rn_wide drained = (rn_wide)(uint64_t)ask.now * limit->count;
        rn_wide debt =
            rn_bucket_decide(limit, false, rn_excess(seen, drained), limit->count, &ask, &outcome);
        bool writes = rn_charges(&ask, &outcome) || op == RATION_REFUND;
        if (!writes || swap(bucket, seen, drained + debt, ask.now))
            break;
    }
    rn_write_result(&outcome, rn_reason_of(&outcome), false, result);
}

static ration_status check_arguments(const ration_bucket *bucket, uint64_t cost)
{
    if (!bucket)
        return RATION_ERROR_ARGUMENT;
    return cost > RATION_MAX_COUNT ? RATION_ERROR_COST : RATION_OK;
}

static ration_status operate(ration_bucket *bucket, ration_op op, uint64_t cost,
                             ration_result *result)
{
    ration_status status = check_arguments(bucket, cost);
    if (status != RATION_OK)
        return rn_fail(status, result);
    run(bucket, &bucket->limit, op, cost, result);
    return RATION_OK;
}

ration_status ration_bucket_new(const ration_options *options, ration_bucket **bucket)
{
    if (!bucket)
        return RATION_ERROR_ARGUMENT;
    *bucket = NULL;
    rn_limit limit;
    ration_status status = rn_limit_from_options(options, &limit);
    if (status != RATION_OK)
        return status;
    if (options->algorithm != RATION_TOKEN_BUCKET)
        return RATION_ERROR_ALGORITHM;
    *bucket = aligned_alloc(alignof(ration_bucket), sizeof(ration_bucket));
    if (!*bucket)
        return RATION_ERROR_MEMORY;
    **bucket = (ration_bucket){.limit = limit};
    rn_clock_init(&(*bucket)->clock, &options->clock);
    return RATION_OK;
}

void ration_bucket_free(ration_bucket *bucket)
{
    free(bucket);
}

/* A check's verdict alone, which takes no division. */
RN_ALWAYS_INLINE bool fits(const rn_limit *limit, rn_wide seen, int64_t time_ns, uint64_t cost,
                           rn_wide *wanted)
{
    rn_wide drained = (rn_wide)(uint64_t)time_ns * limit->count;
    rn_wide charge = (rn_wide)cost * (uint64_t)limit->period;
    if (seen <= drained) {
        *wanted = drained + charge;
        return true;
    }
    *wanted = seen + charge;
    return *wanted <= drained + (rn_wide)limit->burst * (uint64_t)limit->period;
}

RN_NEVER_INLINE bool allow_with_retries(ration_bucket *bucket, uint64_t cost)
{
    for (;;) {
        rn_wide seen = load(bucket);
        int64_t time_ns = now_ns(bucket);
        rn_wide wanted = 0;
        if (!fits(&bucket->limit, seen, time_ns, cost, &wanted))
            return false;
        if (swap(bucket, seen, wanted, time_ns))
            return true;
    }
}

/* The first try makes no call, so that it all stays in registers. */
bool ration_bucket_allow(ration_bucket *bucket, uint64_t cost)
{
    if (!bucket || rn_never_fits(&bucket->limit, cost))
        return false;
    rn_wide seen = load(bucket);
    int64_t time_ns = 0;
    rn_wide wanted = 0;
    if (!rn_clock_glance(&bucket->clock, &time_ns))
        return allow_with_retries(bucket, cost);
    return fits(&bucket->limit, seen, time_ns, cost, &wanted) &&
           (__sync_bool_compare_and_swap(&bucket->empty_at.whole, seen, wanted) ||
            allow_with_retries(bucket, cost));
}

ration_status ration_bucket_check(ration_bucket *bucket, uint64_t cost, ration_result *result)
{
    return operate(bucket, RATION_CHECK, cost, result);
}

ration_status ration_bucket_peek(ration_bucket *bucket, uint64_t cost, ration_result *result)
{
    return operate(bucket, RATION_PEEK, cost, result);
}

ration_status ration_bucket_charge(ration_bucket *bucket, uint64_t cost, ration_result *result)
{
    return operate(bucket, RATION_CHARGE, cost, result);
}

ration_status ration_bucket_refund(ration_bucket *bucket, uint64_t cost, ration_result *result)
{
    return operate(bucket, RATION_REFUND, cost, result);
}

void ration_bucket_reset(ration_bucket *bucket)
{
    if (!bucket)
        return;
    while (!swap(bucket, load(bucket), 0, 0))
        continue;
    bucket->charged_ns = 0;
}

typedef struct waiter {
    ration_bucket *bucket;
    uint64_t cost;
} waiter;

static void attempt(void *context, const rn_limit *limit, ration_result *result)
{
    const waiter *waiting = context;
    run(waiting->bucket, limit, RATION_CHECK, waiting->cost, result);
}

ration_status ration_bucket_wait(ration_bucket *bucket, uint64_t cost, int64_t timeout_ns,
                                 ration_result *result)
{
    ration_status status = check_arguments(bucket, cost);
    if (status != RATION_OK)
        return rn_fail(status, result);
    rn_wait(&bucket->clock, RATION_TOKEN_BUCKET, bucket->limit, timeout_ns, attempt,
            &(waiter){bucket, cost}, result);
    return RATION_OK;
}
