/* What every store offers. Callers never ask which one they have. Times are microseconds. */
#ifndef RATION_STORE_STORE_H
#define RATION_STORE_STORE_H

#include "store/claim.h"
#include "store/records.h"

#include <glib.h>

/* One operation on claims of one group. It lives in the caller's memory until it is answered. */
typedef struct rn_job {
    ration_op op;
    bool undoes;                /* it takes back the claims' receipts */
    bool vetoed;                /* a check that is denied elsewhere, and so charges nothing */
    bool starts_no_block;       /* the use that it meets may yet be taken back */
    bool holds_overdrafts_back; /* for the same reason */
    bool has_all_any_of;        /* else such claims stop no other, and the caller judges them */
    int64_t now_us;
    const rn_hold_id *hold;
    atomic_size_t *holders; /* while this is above 0, the claims' counters and calendars last */

    /* A store may reorder these, and leave out those that it has answered. */
    rn_claim **claims;
    size_t count;

    /* In place of answers, to the only job that was made of some claims: it did nothing, as the
     * store has learnt that its groups are smaller. */
    bool must_divide;

    void *room; /* for the store: its `room_per_claim` times `count` */
    struct rn_job *next;
} rn_job;

/* Jobs that a store has put off, in order. It lives in the caller's memory until `done`. */
typedef struct rn_batch {
    rn_job *jobs;
    void (*done)(void *context);
    void *context;
    void *room[16]; /* for the store */
} rn_batch;

typedef struct rn_store rn_store;

/* Any thread may call these, and only `read_ledgers`, `settle` and the last two may block. */
typedef struct rn_store_type {
    const char *name;

    /* Sorts claims into the groups that can each be one job, numbers these in `group`, and returns
     * how many there are. */
    size_t (*divide)(rn_store *store, rn_claim **claims, size_t count);

    /* Answers each claim, and gives a receipt for each that it charges. A check charges all or
     * none, as far as the store can manage. False if the job is put off, and must go to `finish`.
     */
    bool (*apply)(rn_store *store, rn_job *job);

    /* The same for a job that `undoes`: frees what still counts of each receipt, and no more. */
    bool (*undo)(rn_store *store, rn_job *job);

    /* Calls `done` once, on a thread of the store, when every claim has an answer or a failure. */
    void (*finish)(rn_store *store, rn_batch *batch);

    /* Adds a page of rn_ledger to `found`, each to g_free, and moves the query's cursor. A page may
     * be empty before the last. Fails as a call of records.h does. */
    ration_status (*read_ledgers)(rn_store *store, rn_ledger_query *query, GPtrArray *found,
                                  char **error);

    /* Fills in `is_up`, and what else it knows. NULL for a store that cannot fail. */
    void (*check_health)(rn_store *store, ration_store_health *health);

    /* How many nodes share it, until it knows better. May be NULL. */
    void (*assume_nodes)(rn_store *store, unsigned count);

    /* Tells the time, about once a second. May be NULL. */
    void (*tidy)(rn_store *store, int64_t now_us);

    /* NULL unless the store must know every rn_counter. The first `durable_count` are durable. If
     * `keep` returns true, they and the ones before them must last until `settle` has returned.
     * `keep_new` adds one that is not durable, before its first use. One thread at a time may call
     * those two. */
    bool (*keep)(rn_store *store, const GPtrArray *counters, size_t durable_count);
    void (*keep_new)(rn_store *store, rn_counter *counter);
    void (*settle)(rn_store *store);

    /* False while this node has counted something that the store would lack after `close`. One
     * thread at a time may call it. May be NULL. */
    bool (*is_caught_up)(rn_store *store);

    /* Frees the store, and any that it is built around, after saving what it can of `counters`.
     * Returns NULL, or a sentence to g_free on what it could not. */
    char *(*close)(rn_store *store, const GPtrArray *counters, int64_t now_us);
} rn_store_type;

/* The first field of each store's own struct. */
struct rn_store {
    const rn_store_type *type;
    size_t room_per_claim; /* a multiple of 8 */
    rn_records *records;   /* which last until it is closed */
};

static inline bool rn_job_is_shadow(const rn_job *job, const rn_claim *claim)
{
    return claim->options.shadow || (claim->options.any_of && !job->has_all_any_of);
}

static inline rn_overdraft rn_job_overdraft(const rn_job *job, const rn_claim *claim)
{
    return job->holds_overdrafts_back ? RN_NO_OVERDRAFT : claim->options.overdraft;
}

/* For `divide`, once the claims have their groups. Returns how many those are. */
size_t rn_sort_by_group(rn_claim **claims, size_t count);

#endif
