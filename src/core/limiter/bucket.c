/* One token bucket in one word: the time at which it will be empty, times its count. The debt is
 * how far that lies ahead of now, so draining writes nothing, and a charge is one compare-and-swap.
 *
 * The limit is in lowest terms and time counts from the bucket's start, so 64 bits serve most
 * buckets for centuries. One that outgrows them moves for good to 128, which count every limit
 * exactly and never wrap, but are slower to swap. */
#include "core/algorithm/bucket.h"
#include "core/algorithm/narrow.h"
#include "core/base/spinlock.h"
#include "core/limiter/terms.h"

#include <stdalign.h>
#include <stdlib.h>

#define WIDENED UINT64_MAX
#define PAUSES 16 /* about a quarter of a microsecond */

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps cache lines apart
struct ration_bucket {
    union {
        rn_wide whole;
        uint64_t halves[2];
    } wide_empty_at;
    uint64_t empty_at;          /* or WIDENED */
    _Atomic int64_t charged_ns; /* kept only under an injected clock, which may step back */
    rn_spinlock widening;

    alignas(RN_CACHE_LINE) rn_narrow narrow;
    int64_t start_ns;
    uint64_t narrow_for_ns; /* until then no check can outgrow 64 bits; 0 if any may */
    rn_clock clock;
    rn_limit limit;
};

enum {
    HIGH = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
    LOW = !HIGH
};

static inline uint64_t load_narrow(const ration_bucket *bucket)
{
    return __atomic_load_n(&bucket->empty_at, __ATOMIC_ACQUIRE);
}

/* Reads without writing, so that denials on many cores do not fight over the line. */
static inline rn_wide load(const ration_bucket *bucket)
{
    uint64_t empty_at = load_narrow(bucket);
    if (empty_at != WIDENED)
        return empty_at;
    const uint64_t *halves = bucket->wide_empty_at.halves;
    for (;;) {
        uint64_t high = __atomic_load_n(&halves[HIGH], __ATOMIC_ACQUIRE);
        uint64_t low = __atomic_load_n(&halves[LOW], __ATOMIC_ACQUIRE);
        if (high == __atomic_load_n(&halves[HIGH], __ATOMIC_ACQUIRE))
            return (rn_wide)high << 64 | low;
    }
}

/* Nobody reads the wide word until the narrow one says so, and then it has the last narrow value.
 */
static void widen(ration_bucket *bucket)
{
    rn_lock(&bucket->widening);
    for (uint64_t seen; (seen = load_narrow(bucket)) != WIDENED;) {
        __atomic_store_n(&bucket->wide_empty_at.halves[LOW], seen, __ATOMIC_RELAXED);
        __sync_bool_compare_and_swap(&bucket->empty_at, seen, WIDENED);
    }
    rn_unlock(&bucket->widening);
}

/* Called after `load`: a time from before another thread's charge would overstate the debt. */
static inline int64_t now_ns(ration_bucket *bucket)
{
    int64_t time_ns = rn_clock_now_ns(&bucket->clock) - bucket->start_ns;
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
    if (load_narrow(bucket) != WIDENED) {
        if (wanted < WIDENED)
            return __sync_bool_compare_and_swap(&bucket->empty_at, (uint64_t)seen,
                                                (uint64_t)wanted);
        widen(bucket);
    }
    return __sync_bool_compare_and_swap(&bucket->wide_empty_at.whole, seen, wanted);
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

RN_NEVER_INLINE ration_status operate(ration_bucket *bucket, ration_op op, uint64_t cost,
                                      ration_result *result)
{
    ration_status status = check_arguments(bucket, cost);
    if (status != RATION_OK)
        return rn_fail(status, result);
    run(bucket, &bucket->limit, op, cost, result);
    return RATION_OK;
}

static void put_in_lowest_terms(rn_limit *limit)
{
    uint64_t divisor = (uint64_t)limit->period;
    for (uint64_t rest = limit->count; rest;) {
        uint64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    limit->count /= divisor;
    limit->period /= (int64_t)divisor;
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
    ration_bucket *made = *bucket;
    put_in_lowest_terms(&limit);
    *made = (ration_bucket){.limit = limit, .narrow = rn_narrow_prepare(&limit)};
    if (made->narrow.burst)
        made->narrow_for_ns = (WIDENED - made->narrow.size) / limit.count;
    rn_clock_init(&made->clock, &options->clock);
    if (!options->clock.now_ns)
        made->start_ns = rn_clock_now_ns(&made->clock);
    return RATION_OK;
}

void ration_bucket_free(ration_bucket *bucket)
{
    free(bucket);
}

/* A check's verdict alone, which takes no division. */
RN_NEVER_INLINE bool allow(ration_bucket *bucket, uint64_t cost)
{
    const rn_limit *limit = &bucket->limit;
    while (!rn_never_fits(limit, cost)) {
        rn_wide seen = load(bucket);
        int64_t time_ns = now_ns(bucket);
        rn_wide drained = (rn_wide)(uint64_t)time_ns * limit->count;
        rn_wide wanted = RN_MAX(seen, drained) + (rn_wide)cost * (uint64_t)limit->period;
        if (wanted > drained + (rn_wide)limit->burst * (uint64_t)limit->period)
            break;
        if (swap(bucket, seen, wanted, time_ns))
            return true;
    }
    return false;
}

/* What a check needs of a narrow bucket, found with no call, so that it all stays in registers. */
typedef struct glance {
    bool serves; /* else the check takes the general way */
    uint64_t seen, drained;
} glance;

RN_ALWAYS_INLINE glance take_glance(ration_bucket *bucket, uint64_t cost)
{
    uint64_t seen = load_narrow(bucket);
    int64_t time_ns = 0;
    if (!rn_clock_glance(&bucket->clock, &time_ns))
        return (glance){0};
    uint64_t age_ns = (uint64_t)time_ns - (uint64_t)bucket->start_ns;
    uint64_t drained = age_ns * bucket->narrow.rate.value;
    return (glance){age_ns < bucket->narrow_for_ns && cost <= bucket->narrow.burst &&
                        seen <= drained + bucket->narrow.size,
                    seen, drained};
}

/* Threads that try again at once only take the cache line from each other. One that stands back
 * lets the other make several checks in that time. */
RN_ALWAYS_INLINE bool swap_or_stand_back(ration_bucket *bucket, uint64_t seen, uint64_t wanted)
{
    if (__builtin_expect(__sync_bool_compare_and_swap(&bucket->empty_at, seen, wanted), true))
        return true;
    for (int i = 0; i < PAUSES; i++)
        rn_relax();
    return false;
}

bool ration_bucket_allow(ration_bucket *bucket, uint64_t cost)
{
    if (!bucket)
        return false;
    for (glance at; (at = take_glance(bucket, cost)).serves;) {
        uint64_t charge = cost * bucket->narrow.period.value;
        if (at.seen > at.drained + (bucket->narrow.size - charge))
            return false;
        if (swap_or_stand_back(bucket, at.seen, RN_MAX(at.seen, at.drained) + charge))
            return true;
    }
    return allow(bucket, cost);
}

ration_status ration_bucket_check(ration_bucket *bucket, uint64_t cost, ration_result *result)
{
    for (glance at; bucket && (at = take_glance(bucket, cost)).serves;) {
        rn_outcome outcome;
        uint64_t debt = RN_MAX(at.seen, at.drained) - at.drained;
        debt = rn_narrow_decide(&bucket->narrow, debt, cost, &outcome);
        if (outcome.retry_after || swap_or_stand_back(bucket, at.seen, at.drained + debt)) {
            rn_write_result(&outcome, rn_reason_of(&outcome), false, result);
            return RATION_OK;
        }
    }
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
