/* Each of the four stores on a virtual clock, with jobs that are waited for. */
#ifndef RATION_TESTS_STORE_RIG_H
#define RATION_TESTS_STORE_RIG_H

#include "script/rig.h"
#include "store/store.h"

#define MINUTE_US (60 * SECOND_US)
#define MOST_CLAIMS 4

typedef enum store_kind {
    MEMORY,
    JOURNAL,
    REDIS,
    LEASES
} store_kind;

typedef struct bench {
    store_kind kind;
    rn_store *store;
    rn_memory *memory;
    rn_counter counters[RN_ALGORITHM_COUNT];
    GPtrArray *counter_list;
    char *path;
} bench;

/* The store is empty, and the time 0. */
void bench_open(bench *self, store_kind kind);
void bench_close(bench *self);

/* Ends a journal or leases and starts them again, so that only what they passed on is left. */
void bench_reopen(bench *self);

void set_time_us(int64_t time_us);

/* One unit under `count` a minute, as durable and as leasable as the store can make it. */
rn_claim claim_of(bench *self, ration_algorithm algorithm, const char *key, uint64_t count);

/* The job gets its time, claims and room here. Returns whether the store put it off. */
bool run_job(bench *self, rn_job job, rn_claim *claims, size_t count);

#endif
