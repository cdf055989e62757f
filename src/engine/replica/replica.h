/* Keeps a copy of one collection in step with a store's records, and puts back what a shared store
 * loses. Any thread may call, except where noted. */
#ifndef RATION_ENGINE_REPLICA_REPLICA_H
#define RATION_ENGINE_REPLICA_REPLICA_H

#include "engine/replica/merge.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct rn_replica {
    rn_records *records;
    void (*log)(void *context, bool is_warning, const char *line); /* or NULL */
    void *log_context;
    atomic_bool has_loaded; /* all records, at least once */

    /* Held from a call of the store until its outcome is in the copy, so that an older answer never
     * overwrites a newer. The second lock gives changes their turn during a long load. */
    pthread_mutex_t store_lock, turn_lock;
    rn_record_page page;
    rn_merge merge;
    int64_t quiet_until_us;

    pthread_mutex_t lock; /* for all below */
    pthread_t thread;     /* pulls the changes of a shared store */
    bool has_thread;
    pthread_cond_t has_news;
    int64_t progress_us; /* monotonic: when the wait for the store began, or the last page came */
    bool has_pulled, is_stopping;
} rn_replica;

/* These four are for the owning thread. `records` must last until rn_replica_stop. */
void rn_replica_init(rn_replica *replica, const rn_copy_type *type, void *copy);
void rn_replica_attach(rn_replica *replica, rn_records *records,
                       const ration_engine_options *options);
void rn_replica_stop(rn_replica *replica);
void rn_replica_destroy(rn_replica *replica);

/* Loads the records, unless it has. A shared store is followed on a thread from now on, and waited
 * for until it fails or has been silent for a second, or `most_us` have passed. That is no error.
 */
ration_status rn_replica_start(rn_replica *replica, int64_t most_us, char **error);

/* Counts the second of silence from now, for one that starts late. */
void rn_replica_renew_patience(rn_replica *replica);

/* Catches up with the store now, and lets the copy tidy. */
ration_status rn_replica_pull(rn_replica *replica, char **error);

/* A change is made between these two, first in the store and then in the copy. */
void rn_replica_enter(rn_replica *replica);
void rn_replica_leave(rn_replica *replica);

/* Between those, for a change that depends on what is there. It reads a bounded number of pages,
 * and says whether the copy then has all that the store has, and nothing else. */
ration_status rn_replica_catch_up(rn_replica *replica, bool *is_current, char **error);

/* Between those, or before the start. It logs at most one line in ten seconds. */
void rn_replica_warn(rn_replica *replica, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Between those, after a change that the store has confirmed. */
void rn_replica_note_change(rn_replica *replica);

/* Where a replica that has stopped is among a shared store's changes, to g_free. The second call
 * comes before the start of one whose copy is the same, which then counts as loaded. */
char *rn_replica_position(const rn_replica *replica);
void rn_replica_resume(rn_replica *replica, const char *position);

/* How many records a store holds, for one that is not in use. */
size_t rn_records_count(rn_records *records, const char *collection, int64_t now_us);

#endif
