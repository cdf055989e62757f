/* One limit on many keys: a memory store with a single table. */
#include "core/algorithm/narrow.h"
#include "core/limiter/terms.h"
#include "core/memory/transaction.h"

#include <stdlib.h>

enum {
    GROUP = 32,   /* items of a batch that are hashed and prefetched together */
    LOOKAHEAD = 4 /* how many items before its turn the lines beside a home are asked for */
};

struct ration_limiter {
    rn_memory *memory;
    rn_table *table;
    rn_narrow narrow; /* of `limit`, if that is a token bucket's */
    rn_limit limit;
    ration_algorithm algorithm;
    bool allow_when_full;
    rn_clock clock;
};

ration_status ration_limiter_new(const ration_options *options, ration_limiter **limiter)
{
    if (!limiter)
        return RATION_ERROR_ARGUMENT;
    *limiter = NULL;
    rn_limit limit;
    ration_status status = rn_limit_from_options(options, &limit);
    if (status != RATION_OK)
        return status;
    ration_limiter *made = malloc(sizeof *made);
    if (!made)
        return RATION_ERROR_MEMORY;
    *made = (ration_limiter){.limit = limit,
                             .algorithm = options->algorithm,
                             .allow_when_full = options->allow_when_full};
    if (options->algorithm == RATION_TOKEN_BUCKET)
        made->narrow = rn_narrow_prepare(&limit);
    status = rn_memory_new(options->memory_bytes, &made->memory);
    if (status == RATION_OK) {
        made->memory->jumps = &made->clock.jumps;
        made->table = rn_memory_add_table(made->memory, rn_algorithm_of(options->algorithm));
    }
    if (!made->table) {
        ration_limiter_free(made);
        return status == RATION_OK ? RATION_ERROR_MEMORY : status;
    }
    rn_clock_init(&made->clock, &options->clock);
    *limiter = made;
    return RATION_OK;
}

void ration_limiter_free(ration_limiter *limiter)
{
    if (!limiter)
        return;
    rn_memory_remove_table(limiter->table);
    rn_memory_free(limiter->memory);
    free(limiter);
}

static ration_status check_arguments(const ration_limiter *limiter, const void *key,
                                     size_t key_size, uint64_t cost)
{
    if (!limiter || (!key && key_size))
        return RATION_ERROR_ARGUMENT;
    return cost > RATION_MAX_COUNT ? RATION_ERROR_COST : RATION_OK;
}

RN_ALWAYS_INLINE uint64_t locate(const ration_limiter *limiter, const void *key, size_t key_size)
{
    uint64_t fingerprint = rn_memory_fingerprint(limiter->memory, key, key_size);
    rn_prefetch_around(rn_prefetch(limiter->table, fingerprint));
    return fingerprint;
}

static void transact(const ration_limiter *limiter, const rn_limit *limit, uint64_t fingerprint,
                     ration_op op, uint64_t cost, int64_t now_ns, ration_result *result)
{
    rn_part part = {.table = limiter->table,
                    .fingerprint = fingerprint,
                    .limit = limit,
                    .cost = cost,
                    .allow_when_full = limiter->allow_when_full};
    rn_transact(&(rn_transaction){.op = op, .now = now_ns}, &(rn_part *){&part}, 1);
    rn_write_result(&part.outcome, part.reason, part.uncounted, result);
}

RN_NEVER_INLINE void run(const ration_limiter *limiter, const rn_limit *limit, uint64_t fingerprint,
                         ration_op op, uint64_t cost, int64_t now_ns, ration_result *result)
{
    rn_outcome outcome;
    if (op == RATION_CHECK &&
        rn_check_known(limiter->table, fingerprint, limit, &now_ns, cost, &outcome))
        rn_write_result(&outcome, rn_reason_of(&outcome), false, result);
    else
        transact(limiter, limit, fingerprint, op, cost, now_ns, result);
}

/* A check of a token bucket that is there, with no call. False, having done nothing, otherwise.
 * Nobody pauses or saves a limiter's keys, and a check never makes one drain sooner. */
RN_ALWAYS_INLINE bool check_narrow(const ration_limiter *limiter, uint64_t fingerprint,
                                   uint64_t cost, int64_t now_ns, ration_result *result)
{
    if (!limiter->narrow.burst)
        return false;
    rn_segment *segment = rn_table_lock(limiter->table, fingerprint);
    rn_state *state = rn_segment_find(segment, fingerprint);
    rn_outcome outcome;
    bool is_done = state && rn_narrow_check(&limiter->narrow, state, RN_MAX(now_ns, state->at),
                                            cost, &outcome);
    rn_unlock(&segment->lock);
    if (is_done)
        rn_write_result(&outcome, rn_reason_of(&outcome), false, result);
    return is_done;
}

RN_ALWAYS_INLINE void decide(const ration_limiter *limiter, uint64_t fingerprint, ration_op op,
                             uint64_t cost, int64_t now_ns, ration_result *result)
{
    if (op != RATION_CHECK || !check_narrow(limiter, fingerprint, cost, now_ns, result))
        run(limiter, &limiter->limit, fingerprint, op, cost, now_ns, result);
}

static ration_status operate(ration_limiter *limiter, ration_op op, const void *key,
                             size_t key_size, uint64_t cost, ration_result *result)
{
    ration_status status = check_arguments(limiter, key, key_size, cost);
    if (status != RATION_OK)
        return rn_fail(status, result);
    uint64_t fingerprint = locate(limiter, key, key_size);
    decide(limiter, fingerprint, op, cost, rn_clock_now_ns(&limiter->clock), result);
    return RATION_OK;
}

ration_status ration_limiter_check(ration_limiter *limiter, const void *key, size_t key_size,
                                   uint64_t cost, ration_result *result)
{
    return operate(limiter, RATION_CHECK, key, key_size, cost, result);
}

ration_status ration_limiter_peek(ration_limiter *limiter, const void *key, size_t key_size,
                                  uint64_t cost, ration_result *result)
{
    return operate(limiter, RATION_PEEK, key, key_size, cost, result);
}

ration_status ration_limiter_charge(ration_limiter *limiter, const void *key, size_t key_size,
                                    uint64_t cost, ration_result *result)
{
    return operate(limiter, RATION_CHARGE, key, key_size, cost, result);
}

ration_status ration_limiter_refund(ration_limiter *limiter, const void *key, size_t key_size,
                                    uint64_t cost, ration_result *result)
{
    return operate(limiter, RATION_REFUND, key, key_size, cost, result);
}

ration_status ration_limiter_reset(ration_limiter *limiter, const void *key, size_t key_size)
{
    return operate(limiter, RATION_RESET, key, key_size, 0, NULL);
}

typedef struct waiter {
    ration_limiter *limiter;
    uint64_t fingerprint;
    uint64_t cost;
} waiter;

static void attempt(void *context, const rn_limit *limit, ration_result *result)
{
    const waiter *waiting = context;
    run(waiting->limiter, limit, waiting->fingerprint, RATION_CHECK, waiting->cost,
        rn_clock_now_ns(&waiting->limiter->clock), result);
}

ration_status ration_limiter_wait(ration_limiter *limiter, const void *key, size_t key_size,
                                  uint64_t cost, int64_t timeout_ns, ration_result *result)
{
    ration_status status = check_arguments(limiter, key, key_size, cost);
    if (status != RATION_OK)
        return rn_fail(status, result);
    rn_wait(&limiter->clock, limiter->algorithm, limiter->limit, timeout_ns, attempt,
            &(waiter){limiter, locate(limiter, key, key_size), cost}, result);
    return RATION_OK;
}

static ration_status check_items(const ration_limiter *limiter, const ration_item *items,
                                 size_t count)
{
    if (!limiter || !items)
        return RATION_ERROR_ARGUMENT;
    for (const ration_item *item = items; item < items + count; item++) {
        ration_status status = check_arguments(limiter, item->key, item->key_size, item->cost);
        if (status != RATION_OK)
            return status;
        if (!rn_operation_of(item->op) || rn_operation_of(item->op)->needs_policy)
            return RATION_ERROR_ARGUMENT;
    }
    return RATION_OK;
}

static void run_group(const ration_limiter *limiter, const ration_item *items, size_t count,
                      int64_t now_ns, ration_result *results)
{
    uint64_t fingerprints[GROUP];
    uintptr_t homes[GROUP];
    rn_bytes keys[GROUP];
    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++)
        keys[i] = (rn_bytes){items[i].key, items[i].key_size};
    rn_memory_fingerprints(limiter->memory, keys, count, fingerprints);
    for (size_t i = 0; i < count; i++)
        homes[i] = rn_prefetch(limiter->table, fingerprints[i]);
    for (size_t i = 0; i < RN_MIN(count, LOOKAHEAD); i++)
        rn_prefetch_around(homes[i]);
    for (size_t i = 0; i < count; i++) {
        if (i + LOOKAHEAD < count)
            rn_prefetch_around(homes[i + LOOKAHEAD]);
        uint64_t cost = items[i].cost || items[i].exact_cost ? items[i].cost : 1;
        decide(limiter, fingerprints[i], items[i].op, cost, now_ns, results ? &results[i] : NULL);
    }
}

ration_status ration_limiter_batch(ration_limiter *limiter, const ration_item *items, size_t count,
                                   ration_result *results)
{
    if (count == 0)
        return RATION_OK;
    ration_status status = check_items(limiter, items, count);
    if (status != RATION_OK) {
        for (size_t i = 0; results && i < count; i++)
            rn_fail(status, &results[i]);
        return status;
    }

    int64_t now_ns = rn_clock_now_ns(&limiter->clock);
    for (size_t first = 0; first < count; first += GROUP)
        run_group(limiter, items + first, RN_MIN(count - first, GROUP), now_ns,
                  results ? results + first : NULL);
    return RATION_OK;
}

void ration_limiter_usage(ration_limiter *limiter, ration_usage *usage)
{
    rn_memory_usage(limiter->memory, usage);
}
