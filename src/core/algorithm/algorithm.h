/* What every algorithm offers: a function of the limit, a key's state, the time and a cost. */
#ifndef RATION_CORE_ALGORITHM_ALGORITHM_H
#define RATION_CORE_ALGORITHM_ALGORITHM_H

#include "core/algorithm/block.h"
#include "core/algorithm/limit.h"
#include "core/algorithm/operation.h"
#include "core/base/arithmetic.h"
#include "core/base/jumps.h"
#include "core/base/pool.h"

#include <ration/ration.h>

#define RN_ALGORITHM_COUNT 7
#define RN_MAX_USED (2 * RATION_MAX_COUNT)

/* One key's state. Zeroed memory is a key that was never used. */
typedef struct rn_state {
    int64_t at; /* the time of the last change */
    union {
        struct {
            uint64_t debt_low, debt_high; /* `used` times the period */
            uint64_t rate;                /* the count under which it drains */
        } bucket;
        struct {
            int64_t end;
            uint64_t used;
        } fixed;
        struct {
            uint64_t previous, current; /* as of the window that holds `at` */
            int64_t drained_at;
        } sliding;
        struct {
            uint64_t total;
            int64_t only_expiry; /* of the one entry that needs no ring */
            struct rn_log_ring *ring;
        } log;
        struct {
            uint64_t used;
            struct rn_holds *holds;
        } concurrency; /* see holds.h */
        rn_block block;
        struct {
            uint64_t demand; /* units asked for since `at` */
            uint64_t misses; /* checks that had to go to Redis */
            struct rn_lease *held;
        } lease; /* in the table of leases from Redis */
        struct {
            int64_t until;
            struct rn_blob *held;
        } blob;        /* see store/blob.h */
        void *pointer; /* in a table of some other use */
    };
} rn_state;

/* Names the slots that one check took, or a value that is counted. */
typedef struct rn_hold_id {
    uint64_t words[2];
} rn_hold_id;

typedef struct rn_ask {
    ration_op op; /* a reset or a report only measures; the store does the forgetting */
    bool vetoed;  /* a check that is denied for some other cause, so must not charge */
    int64_t now;  /* never before the state's `at` */
    uint64_t cost;
    const rn_hold_id *hold; /* for an algorithm that names its entries */
    const rn_jumps *jumps;  /* for windows that follow the wall clock; NULL if `now` is its time */
} rn_ask;

typedef struct rn_outcome {
    int64_t retry_after; /* 0 exactly when this limit allows the request */
    int64_t reset_after;
    int64_t delay;
    uint64_t remaining;
    uint64_t used; /* rounded up, and perhaps above the limit */
    union {
        uint64_t previous;   /* from a sliding window: the count of the window before */
        int64_t frees_after; /* from a log or slots: the wait until `remaining` grows */
    };
    bool degraded;
    bool was_held; /* the ask's hold was there already */
    bool is_paused;
} rn_outcome;

/* What it takes to undo one charge later, without freeing the units of any other. */
typedef struct rn_receipt {
    uint64_t cost; /* 0 if nothing was charged */
    int64_t at;
    int64_t drained_at; /* the key, as the charge left it */
} rn_receipt;

/* Units that come back together: an entry of a log, or the slots of one check. */
typedef struct rn_entry {
    int64_t expiry;
    uint64_t cost;
    const rn_hold_id *hold; /* NULL in a log */
} rn_entry;

typedef void (*rn_entry_fn)(void *context, const rn_entry *entry);

/* The words of a state that cannot grow, after `at`, as offsets in rn_state. */
typedef struct rn_layout {
    size_t count;
    size_t offsets[3];
    size_t time_offset; /* of the one among them that is a point in time, or 0 */
} rn_layout;

#define RN_AT(field) offsetof(rn_state, field)

/* An algorithm's traits and functions. Code elsewhere asks these, and not which one it has. */
typedef struct rn_algorithm {
    ration_algorithm id;
    const char *name;
    bool is_bucket;        /* it drains steadily: it takes a burst, and a count with a fraction */
    bool queues;           /* a request that it allows waits for those ahead */
    bool can_delay;        /* it takes a `max_delay` */
    bool is_exact;         /* it denies exactly what would put the past period over the count */
    bool is_estimate;      /* it only estimates the past period's use */
    bool holds_slots;      /* it has no period, and units come back by a ticket or by expiry */
    bool counts_values;    /* each is an entry, which a check renews and a refund removes */
    bool names_entries;    /* one of those two */
    bool can_be_fair;      /* it takes `fair_by` */
    bool follows_calendar; /* its windows may be days, weeks, months or years */
    bool can_lease;        /* units that it grants may be spent a little later */
    bool scales_use;       /* it gives rn_finish the use times the period */
    bool stores_ends;      /* its state holds times up to two periods ahead */
    bool is_blob;          /* it decides nothing, and its states are words of any number */
    unsigned blob_times;   /* how many of those, from the first, are points in time */
    rn_layout saved;       /* in a state file, unless there is a `list` */

    /* As rn_peak_per_period, for a count above 0. NULL if that is the count. */
    rn_wide (*peak)(const rn_limit *limit);

    /* Fills all of `outcome`. A peek leaves the state untouched. */
    void (*decide)(const rn_limit *limit, rn_state *state, const rn_ask *ask, rn_outcome *outcome);

    /* Takes back a charge under this limit, as far as it still counts at the time of the ask, which
     * also names its hold. The key has not been emptied by a refund or a reset since. */
    void (*undo)(const rn_limit *limit, rn_state *state, const rn_ask *ask,
                 const rn_receipt *receipt);

    /* For a bucket, in place of that: takes back up to the receipt's cost, but leaves at least
     * `kept`, and nothing of it that has had the time to drain. */
    void (*settle)(const rn_limit *limit, rn_state *state, int64_t now, const rn_receipt *receipt,
                   uint64_t kept);

    /* Leaves the key no more than it could have saved up since a pause ended. NULL if it saves
     * nothing up. */
    void (*resume)(const rn_limit *limit, rn_state *state, int64_t now, rn_pause pause);

    /* The wait until `remaining` grows, from the outcome of an `op` that left some use. It may be
     * late, but not early. NULL if nothing sooner than `reset_after` is known. */
    int64_t (*refill_after)(const rn_limit *limit, ration_op op, const rn_outcome *outcome);

    /* From this time on the state is as good as new. INT64_MAX for never. */
    int64_t (*drained_at)(const rn_state *state);

    /* For state that grows, else NULL. `reserve` comes before each charge and makes room for it. */
    bool (*reserve)(const rn_limit *limit, rn_state *state, int64_t now, rn_account *account);
    void (*discard)(rn_state *state, rn_account *account);
    void (*trim)(rn_state *state, rn_account *account); /* gives back room; changes no answer */
    bool needs_reserve; /* a charge cannot be recorded at all if `reserve` failed */

    /* Also for state that grows. Of the entries that are live at the state's `at`, visits those
     * that expire at `from` or later, soonest first, and returns the units of the others. */
    uint64_t (*list)(const rn_state *state, int64_t from, rn_entry_fn visit, void *context);
} rn_algorithm;

extern const rn_algorithm *const rn_algorithms[RN_ALGORITHM_COUNT];
extern const rn_algorithm rn_token_bucket;

/* Concurrency by another name, for the part of a key's slots that one tenant holds. */
extern const rn_algorithm rn_tenant_slots;

/* NULL for a value that names none. */
static inline const rn_algorithm *rn_algorithm_of(ration_algorithm algorithm)
{
    return (size_t)algorithm < RN_ALGORITHM_COUNT ? rn_algorithms[algorithm] : NULL;
}

static inline bool rn_is_bucket(ration_algorithm algorithm)
{
    return rn_algorithms[algorithm]->is_bucket;
}

static inline bool rn_holds_slots(ration_algorithm algorithm)
{
    return rn_algorithms[algorithm]->holds_slots;
}

static inline bool rn_has_period(ration_algorithm algorithm)
{
    return !rn_holds_slots(algorithm);
}

/* It adds up costs over a period, so a key and a cost are all that it needs. */
static inline bool rn_is_rate(ration_algorithm algorithm)
{
    return !rn_algorithms[algorithm]->names_entries;
}

static inline bool rn_follows_calendar(ration_algorithm algorithm)
{
    return rn_algorithms[algorithm]->follows_calendar;
}

/* The most units that one key can be granted, with no refund or reset, in a span that holds its
 * first tick and not the one a period later; or the most slots at once. Stops at INT64_MAX. */
int64_t rn_peak_per_period(ration_algorithm algorithm, const rn_limit *limit);

static inline ration_reason rn_reason_of(const rn_outcome *outcome)
{
    return outcome->retry_after ? RATION_REASON_LIMIT : RATION_REASON_NONE;
}

/* Works a running block into what an algorithm said. */
static inline void rn_add_block(rn_outcome *outcome, ration_reason reason, int64_t blocked_for)
{
    if (!blocked_for)
        return;
    outcome->remaining = 0;
    outcome->reset_after = RN_MAX(outcome->reset_after, blocked_for);
    if (reason && outcome->retry_after != RATION_NEVER)
        outcome->retry_after = RN_MAX(outcome->retry_after, blocked_for);
}

/* A pause of a key under this limit. */
rn_pause rn_pause_until(const rn_algorithm *algorithm, const rn_limit *limit, int64_t end);

/* Likewise works in a pause that has yet to end, for an ask of that cost. */
void rn_add_pause(const rn_algorithm *algorithm, const rn_limit *limit, rn_pause pause, int64_t now,
                  uint64_t cost, ration_reason reason, rn_outcome *outcome);

static inline bool rn_never_fits(const rn_limit *limit, uint64_t cost)
{
    return limit->count == 0 || cost > limit->burst;
}

/* ---- The steps that the algorithms have in common ---- */

/* Starts the outcome. True if the verdict depends on the use, and so is the algorithm's to give. */
static inline bool rn_begin(const rn_limit *limit, const rn_ask *ask, rn_outcome *outcome)
{
    bool never = rn_may_deny(ask->op) && rn_never_fits(limit, ask->cost);
    outcome->retry_after = never ? RATION_NEVER : 0;
    outcome->delay = 0;
    outcome->was_held = outcome->is_paused = false;
    return rn_may_deny(ask->op) && !never;
}

static inline bool rn_charges(const rn_ask *ask, const rn_outcome *outcome)
{
    return ask->op == RATION_CHARGE ||
           (ask->op == RATION_CHECK && !ask->vetoed && outcome->retry_after == 0);
}

/* The `refill_after` of an algorithm that sets `frees_after`. An answer given in its place has
 * none. */
static inline int64_t rn_frees_after(const rn_limit *limit, ration_op op, const rn_outcome *outcome)
{
    (void)limit;
    (void)op;
    return outcome->frees_after ? outcome->frees_after : outcome->reset_after;
}

/* Applies a charge or a refund to a count of whole units. False if the ask is neither. */
static inline bool rn_adjust(const rn_ask *ask, const rn_outcome *outcome, uint64_t *used)
{
    if (rn_charges(ask, outcome))
        *used = RN_MIN(*used + ask->cost, RN_MAX_USED);
    else if (ask->op == RATION_REFUND)
        *used -= RN_MIN(*used, ask->cost);
    else
        return false;
    return true;
}

/* What an array that grew by doubling should shrink to. Only a large and nearly empty one does, so
 * that traffic which merely wavers allocates nothing. */
static inline size_t rn_trimmed_capacity(size_t capacity, size_t count)
{
    if (count > capacity / 8)
        return capacity;
    while (capacity > 16 && capacity / 4 >= count)
        capacity /= 2;
    return capacity;
}

/* Ends the outcome, given that `used` / `scale` units are in use. */
static inline void rn_finish(const rn_limit *limit, rn_wide used, uint64_t scale,
                             rn_outcome *outcome)
{
    rn_wide size = (rn_wide)limit->burst * scale;
    outcome->remaining = (uint64_t)rn_divide(rn_excess(size, used), scale);
    outcome->used = used > size ? (uint64_t)RN_MIN(rn_divide_up(used, scale), (rn_wide)RN_MAX_USED)
                                : limit->burst - outcome->remaining;
    outcome->degraded = limit->degrade_ppm && used * RN_WHOLE_PPM >= size * limit->degrade_ppm;
}

#endif
