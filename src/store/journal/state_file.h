/* The state file, and the thread that commits to it. All that waits when a commit ends goes into
 * the next, so one flush of the disk serves many decisions. Once a second it also saves what has
 * changed in the counters that are not durable. Any thread may call, except where
 * noted.
 *
 * An array of counters is from rn_saved_counters_new, and the call takes it over. */
#ifndef RATION_STORE_JOURNAL_STATE_FILE_H
#define RATION_STORE_JOURNAL_STATE_FILE_H

#include "store/journal/counter.h"
#include "store/journal/database.h"
#include "store/journal/record.h"
#include "store/journal/timeline.h"

typedef struct rn_state_file rn_state_file;

typedef struct rn_state_file_options {
    const char *path;
    rn_memory *store; /* not used yet: it gets the file's hash key */
    int64_t now_us;

    /* A system clock that nobody uses yet, which is set to go on from the file. With NULL, the time
     * is `now_us` and what later calls say. */
    rn_clock *clock;
    rn_shift_text_fn *shift_override; /* needed with a clock */

    atomic_uint *node_count; /* or NULL. If it is 0 it gets the file's; the file then follows it. */
    GArray *counters;        /* to which `find` may add; the file forgets all others */
    rn_find_table_fn find;
    void *find_context;
    void (*log)(void *context, bool is_warning, const char *line); /* or NULL */
    void *log_context;
} rn_state_file_options;

/* Loads the file. NULL, with `error` to g_free, if the file is refused; it is then as it was. */
rn_state_file *rn_state_file_open(const rn_state_file_options *options, char **error);

/* From the owning thread. Completes the commits and saves all live state of these counters. Returns
 * NULL, or a sentence to g_free if the file holds only what was committed before. */
char *rn_state_file_close(rn_state_file *file, GArray *counters, int64_t now_us);

/* Lives in the caller's memory until `done`. Both functions run on the file's thread. */
typedef struct rn_commit {
    void (*gather)(void *context, GArray *changes); /* appends each rn_change */
    void (*done)(void *context, bool is_on_disk);
    void *context;
    int64_t now_us;
    GList link;
} rn_commit;

void rn_state_file_commit(rn_state_file *file, rn_commit *commit);

/* Replaces the counters. Their tables, and those that they replace, must last until the
 * second call returns: it waits until their use is in the file, or the file has failed. */
void rn_state_file_track(rn_state_file *file, GArray *counters);
void rn_state_file_settle(rn_state_file *file);

/* Adds one that has no use yet and is not durable, without waiting. */
void rn_state_file_add(rn_state_file *file, const rn_counter *counter);

/* For tests. One starts a save before it is due, and waits for its first commit, which holds all of
 * a small one. The other sets when the next is due. */
void rn_state_file_save(rn_state_file *file);
void rn_state_file_save_after(rn_state_file *file, int64_t wait_us);

/* These run statements between commits, or as part of the next one, and wait for them.
 * They return NULL, or a sentence to g_free. */
typedef void rn_statements_fn(rn_database *database, void *context);
char *rn_state_file_read(rn_state_file *file, rn_statements_fn *run, void *context);
char *rn_state_file_write(rn_state_file *file, rn_statements_fn *run, void *context);

/* Tells the time, so that drained keys leave a file that is idle. */
void rn_state_file_tidy(rn_state_file *file, int64_t now_us);

typedef struct rn_state_file_health {
    bool is_failing; /* the last commit did */
    uint64_t commits;
    uint64_t failed_commits;
} rn_state_file_health;

rn_state_file_health rn_state_file_health_of(rn_state_file *file);

#endif
