/* Gathers jobs into script calls of bounded size. For the thread of its loop. */
#ifndef RATION_STORE_REDIS_BATCHER_H
#define RATION_STORE_REDIS_BATCHER_H

#include "store/redis/client/client.h"
#include "store/redis/remote.h"

/* The scripts, by their place in the client's options. */
enum {
    RN_DECIDE_SCRIPT,
    RN_HEARTBEAT_SCRIPT,
    RN_RECORDS_SCRIPT,
    RN_LEDGERS_SCRIPT
};

typedef struct rn_batcher {
    rn_redis *redis;
    rn_script_writer *writer;
    void (*warn)(void *context, const char *line);
    void (*idle)(void *context); /* no job is left */
    void *context;

    rn_remote_watcher watcher;      /* all NULL if there is none */
    uint32_t epochs[RN_SLOT_COUNT]; /* by group */
    uint16_t connection_count;
    uint16_t verified[RN_SLOT_COUNT]; /* that count when each group's server was last verified */
    uv_timer_t prober;
    unsigned probe_from, probes_left;
    bool is_stopping;

    uv_timer_t timer;
    struct rn_gathering *open[RN_SLOT_COUNT]; /* by group: the call that takes the next job */
    GQueue waiting;                           /* those calls, oldest first */
    GQueue spare;
    size_t in_flight;

    /* For calm.h, to whose caller `calm_count` belongs. */
    uint64_t trouble_count, calm_count;
    bool had_trouble[RN_SLOT_COUNT]; /* by group */
    size_t late_count;               /* of such jobs that are not done */
} rn_batcher;

/* The caller has set the first five fields and zeroed the rest. */
void rn_batcher_init(rn_batcher *batcher, uv_loop_t *loop);
void rn_batcher_add(rn_batcher *batcher, rn_remote_job *job);

/* Asks for the epoch of each group that has been used, as a key that nobody checks here would not
 * show that Redis has lost it. */
void rn_batcher_probe(rn_batcher *batcher);

/* A server has become ready, and may not be the one that this node knew. */
void rn_batcher_note_connection(rn_batcher *batcher);

/* Ends all but the jobs, among them the watcher's last. */
void rn_batcher_stop(rn_batcher *batcher);

static inline bool rn_batcher_is_idle(const rn_batcher *batcher)
{
    return batcher->in_flight == 0 && batcher->waiting.length == 0;
}

/* For an idle batcher. Its memory must last until the loop has ended. */
void rn_batcher_close(rn_batcher *batcher);

#endif
