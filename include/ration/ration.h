/* libration: exact rate limits inside one process.
 *
 * Threads  Every function may be called from any thread at any time, except that nothing may use a
 *          handle during or after its _free. The library starts no thread. A clock's callbacks run
 *          on the calling thread, with no lock held. No function is for use in a signal handler.
 * Fork     A child gets its own copy of each handle and counts alone. A bucket is always usable in
 *          the child; a limiter is if no other thread was inside it at the fork.
 * Memory   Nothing aborts. A constructor that cannot allocate returns RATION_ERROR_MEMORY. Later, a
 *          failed allocation is treated like a reached memory cap: see RATION_REASON_CAPACITY.
 * Structs  Zero in any field means its default, so start from {0} or a designated initializer.
 *          Their sizes never change: later versions take new fields out of `reserved`, which must
 *          be zero. Options where it is not are refused. Options are copied; contexts are not.
 * Enums    Values never change, and later versions may add some. Give a switch a default.
 * Handles  A _new that fails gives NULL, and every _free takes NULL.
 */
#ifndef RATION_RATION_H
#define RATION_RATION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RATION_API __attribute__((visibility("default")))

#define RATION_VERSION "1.0.0"

/* Lengths of time. These, and the periods and the wait below, are nanoseconds. */
#define RATION_MILLISECOND INT64_C(1000000)
#define RATION_SECOND (1000 * RATION_MILLISECOND)
#define RATION_MINUTE (60 * RATION_SECOND)
#define RATION_HOUR (60 * RATION_MINUTE)
#define RATION_DAY (24 * RATION_HOUR)

#define RATION_MAX_COUNT UINT64_C(1000000000000000) /* of a count, a burst or a cost */
#define RATION_MIN_PERIOD RATION_MILLISECOND
#define RATION_MAX_PERIOD (400 * RATION_DAY)
#define RATION_MAX_WAIT (36525 * RATION_DAY) /* longer waits are reported as these 100 years */
#define RATION_MIN_MEMORY ((size_t)64 << 10) /* bytes */
#define RATION_DEFAULT_MEMORY ((size_t)256 << 20)

/* The retry_after of a request that no wait would help. */
#define RATION_NEVER INT64_C(-1)

/* A denial is an answer, not an error: it comes with RATION_OK. Errors are negative. */
typedef enum ration_status {
    RATION_OK = 0,
    RATION_PENDING = 1, /* only from ration_engine_submit */
    RATION_ERROR_MEMORY = -1,
    RATION_ERROR_ARGUMENT = -2,
    RATION_ERROR_ALGORITHM = -3,
    RATION_ERROR_COUNT = -4,
    RATION_ERROR_PERIOD = -5,
    RATION_ERROR_BURST = -6,
    RATION_ERROR_COST = -7,
    RATION_ERROR_MEMORY_CAP = -8, /* `memory_bytes` is below RATION_MIN_MEMORY */
    RATION_ERROR_POLICY = -9,
    RATION_ERROR_REQUEST = -10,
    RATION_ERROR_STORE = -11,
    RATION_ERROR_FORK = -12, /* the engine is that of a parent process */
    RATION_ERROR_FULL = -13,
    RATION_ERROR_NOT_FOUND = -14
} ration_status;

/* A sentence that says what was wrong and what would be right. Static; never NULL. */
RATION_API const char *ration_status_text(ration_status status);

/* The RATION_VERSION of the library in use. */
RATION_API const char *ration_version(void);

typedef enum ration_algorithm {
    RATION_TOKEN_BUCKET = 0,
    RATION_LEAKY_BUCKET = 1,
    RATION_FIXED_WINDOW = 2,
    RATION_SLIDING_LOG = 3,
    RATION_SLIDING_WINDOW = 4,
    RATION_CONCURRENCY = 5, /* these two only in a policy: see ration/engine.h */
    RATION_DISTINCT = 6
} ration_algorithm;

typedef enum ration_op {
    RATION_CHECK = 0,   /* decide, and charge if allowed */
    RATION_PEEK = 1,    /* say whether a check would be allowed; change nothing */
    RATION_CHARGE = 2,  /* record a cost known afterwards; may overdraw */
    RATION_REFUND = 3,  /* give back up to the cost, never below zero use */
    RATION_RESET = 4,   /* forget the key */
    RATION_RELEASE = 5, /* engine only: free the slots of a ticket */
    RATION_REPORT = 6,  /* engine only: say how a request went */
    RATION_SETTLE = 7,  /* engine only: give the true cost of a ticket, and free its slots */
    RATION_RENEW = 8,   /* engine only: make a ticket good for `hold_for` from now */
    RATION_PAUSE = 9    /* engine only: deny the key for a while */
} ration_op;

/* Why a request was denied. Where several hold, the greatest is given, except that a pause comes
 * between a limit and a block. */
typedef enum ration_reason {
    RATION_REASON_NONE = 0,
    RATION_REASON_LIMIT = 1,
    RATION_REASON_BLOCKED = 2,  /* engine only: a block was already running */
    RATION_REASON_CAPACITY = 3, /* the key is new and there is no memory for it */
    RATION_REASON_STORE = 4,    /* engine only: the store gave no answer */
    RATION_REASON_PAUSED = 5,   /* engine only */
    RATION_REASON_EXPIRED = 6   /* engine only: the ticket is spent, has run out or is not ours */
} ration_reason;

/* Replaces the system's time, for tests and simulations. A time before a key's last charge counts
 * as the time of that charge. */
typedef struct ration_clock {
    int64_t (*now_ns)(void *context);                   /* since the Unix epoch */
    void (*sleep_ns)(void *context, int64_t length_ns); /* for _wait; default: a real sleep */
    void *context;
} ration_clock;

typedef struct ration_options {
    uint64_t count; /* units per period; 0 denies everything */
    int64_t period_ns;
    uint64_t burst; /* the size of a bucket; default: count */
    ration_algorithm algorithm;
    bool allow_when_full; /* a new key that finds no room passes uncounted; default: denied */
    size_t memory_bytes;  /* a limiter's cap; default: RATION_DEFAULT_MEMORY */
    ration_clock clock;   /* default: elapsed time; fixed windows follow the wall clock */
    uint64_t reserved[8];
} ration_options;

/* Times are rounded up to the nanosecond. */
typedef struct ration_result {
    bool allowed;   /* always true for a charge, refund or reset */
    bool uncounted; /* allowed, but there was no room to record it */
    ration_reason reason;
    uint64_t remaining;     /* whole units left after the operation */
    int64_t retry_after_ns; /* 0 if allowed; else the shortest wait that helps, or RATION_NEVER */
    int64_t reset_after_ns; /* until nothing is in use */
    int64_t delay_ns;       /* leaky bucket: wait this long before going ahead */
    uint64_t reserved[3];
} ration_result;

/* ---- One token bucket. Lock-free; allocates only in _new. ---- */

typedef struct ration_bucket ration_bucket;

RATION_API ration_status ration_bucket_new(const ration_options *options, ration_bucket **bucket);
RATION_API void ration_bucket_free(ration_bucket *bucket);

/* A check that answers only yes or no. Here and below, a `cost` of 0 means 0. */
RATION_API bool ration_bucket_allow(ration_bucket *bucket, uint64_t cost);

/* Here and for a limiter, `result` may be NULL, and an error leaves it saying "not allowed". */
RATION_API ration_status ration_bucket_check(ration_bucket *bucket, uint64_t cost,
                                             ration_result *result);
RATION_API ration_status ration_bucket_peek(ration_bucket *bucket, uint64_t cost,
                                            ration_result *result);
RATION_API ration_status ration_bucket_charge(ration_bucket *bucket, uint64_t cost,
                                              ration_result *result);
RATION_API ration_status ration_bucket_refund(ration_bucket *bucket, uint64_t cost,
                                              ration_result *result);
RATION_API void ration_bucket_reset(ration_bucket *bucket);

/* A check that sleeps until the caller may go ahead. If that would take longer than `timeout_ns`
 * it denies without sleeping or charging. Waiters take their turn in order of arrival. */
RATION_API ration_status ration_bucket_wait(ration_bucket *bucket, uint64_t cost,
                                            int64_t timeout_ns, ration_result *result);

/* ---- One limit, counted apart for each key. A key is any bytes, and is not kept. ---- */

typedef struct ration_limiter ration_limiter;

RATION_API ration_status ration_limiter_new(const ration_options *options,
                                            ration_limiter **limiter);
RATION_API void ration_limiter_free(ration_limiter *limiter);

RATION_API ration_status ration_limiter_check(ration_limiter *limiter, const void *key,
                                              size_t key_size, uint64_t cost,
                                              ration_result *result);
RATION_API ration_status ration_limiter_peek(ration_limiter *limiter, const void *key,
                                             size_t key_size, uint64_t cost, ration_result *result);
RATION_API ration_status ration_limiter_charge(ration_limiter *limiter, const void *key,
                                               size_t key_size, uint64_t cost,
                                               ration_result *result);
RATION_API ration_status ration_limiter_refund(ration_limiter *limiter, const void *key,
                                               size_t key_size, uint64_t cost,
                                               ration_result *result);
RATION_API ration_status ration_limiter_reset(ration_limiter *limiter, const void *key,
                                              size_t key_size);

/* A check that sleeps until the caller may go ahead, a leaky bucket's delay included. It denies,
 * without charging, as soon as it knows that this would take longer than `timeout_ns`. Waiters on
 * a bucket take their turn in order of arrival; on a window or log they compete. */
RATION_API ration_status ration_limiter_wait(ration_limiter *limiter, const void *key,
                                             size_t key_size, uint64_t cost, int64_t timeout_ns,
                                             ration_result *result);

typedef struct ration_item {
    const void *key;
    size_t key_size;
    uint64_t cost; /* 0 counts as 1, unless `exact_cost` */
    ration_op op;  /* RATION_CHECK to RATION_RESET */
    bool exact_cost;
    uint64_t reserved[1];
} ration_item;

/* Runs the items in order at one reading of the clock, each on its own, and fills `count` results.
 * On a large table this is several times as fast as single calls. If an item is invalid, none
 * runs. */
RATION_API ration_status ration_limiter_batch(ration_limiter *limiter, const ration_item *items,
                                              size_t count, ration_result *results);

typedef struct ration_usage {
    size_t keys;  /* held now, including drained ones that are not reclaimed yet */
    size_t bytes; /* counted against the memory cap */
    uint64_t reserved[6];
} ration_usage;

RATION_API void ration_limiter_usage(ration_limiter *limiter, ration_usage *usage);

#ifdef __cplusplus
}
#endif

#endif
