/* The engine's way to Redis: a thread that gathers the waiting jobs into script calls, and keeps
 * count of the nodes that share the limits. Except where noted, only that thread may call. */
#ifndef RATION_STORE_REDIS_REMOTE_H
#define RATION_STORE_REDIS_REMOTE_H

#include "store/records.h"
#include "store/redis/ledgers.h"
#include "store/redis/script/script.h"
#include "util/io/mailbox.h"

typedef struct rn_remote rn_remote;

/* Lives in the caller's memory, from rn_remote_run until `done`. */
typedef struct rn_remote_job {
    rn_script_job script;

    /* Called once, later. Each claim has its answer, or is marked `failed`. */
    void (*done)(void *context);
    void *context;

    bool is_late; /* the watcher's own, which fails rather than run after Redis lost its data */

    /* If the caller sets this, `done` may come with `must_divide`: the job did not run, as Redis
     * has turned out to be sharded. */
    bool can_divide, must_divide;

    unsigned group; /* these two are set for the watcher */
    uint32_t epoch;
} rn_remote_job;

/* Sees every job. A job that Redis refuses because it has lost its data passes `before` again. */
typedef struct rn_remote_watcher {
    void (*before)(void *context, rn_remote_job *job); /* it may answer claims and take them out */
    void (*after)(void *context, rn_remote_job *job);
    void (*lost)(void *context); /* the epoch of some group has changed */
    void (*stop)(void *context); /* the last chance to run jobs */

    /* On the owning thread, at the end. Returns of how many keys Redis lacks something. */
    size_t (*free)(void *context);
    void *context;
} rn_remote_watcher;

/* From the owning thread. Waits up to a second for the first connection. NULL, with `error` to be
 * freed, if the settings are wrong. */
rn_remote *rn_remote_new(const ration_engine_options *options, char **error);

/* From the owning thread. Runs the posted tasks, waits for their jobs, and ends the thread. */
void rn_remote_free(rn_remote *remote);

/* These nine are for any thread. */
rn_records *rn_remote_records(const rn_remote *remote); /* which the remote owns */
const rn_ledger_reader *rn_remote_ledgers(const rn_remote *remote);
void rn_remote_post(rn_remote *remote, rn_task *task);
unsigned rn_remote_node_count(const rn_remote *remote); /* as last seen; at least 1 */

/* Until Redis answers, the count is the assumed one unless that is 0, or else `*last_count`, which
 * gets each count that Redis gives. */
void rn_remote_assume_nodes(rn_remote *remote, unsigned count);
void rn_remote_keep_count_in(rn_remote *remote, atomic_uint *last_count);

bool rn_remote_is_up(const rn_remote *remote);            /* as of the last heartbeat */
bool rn_remote_sees_older_nodes(const rn_remote *remote); /* likewise */
bool rn_remote_was_turned_down(const rn_remote *remote);  /* ever: its login, rights or TLS */
bool rn_remote_is_sharded(const rn_remote *remote); /* then a job's claims must share a slot */

/* Jobs on one key run in the order given. */
void rn_remote_run(rn_remote *remote, rn_remote_job *job);

/* From the owning thread, which it may block: whether the watcher has nothing left to write. */
bool rn_remote_is_caught_up(rn_remote *remote);

void rn_remote_watch(rn_remote *remote, rn_remote_watcher watcher);
bool rn_remote_can_reach(const rn_remote *remote, const rn_digest *digest);

/* It changes when Redis loses the group's keys. 0 until known. */
uint32_t rn_remote_epoch(const rn_remote *remote, unsigned group);

/* Says which epoch an earlier process knew, so that a loss since then is noticed. Returns the
 * group, which is valid whatever was given. */
unsigned rn_remote_expect(rn_remote *remote, unsigned group, uint32_t epoch);

/* For handles of the caller's, who closes them before rn_remote_free. */
uv_loop_t *rn_remote_loop(rn_remote *remote);

#endif
