/* An engine: its stores, a clock, and the generation in force. */
#ifndef RATION_ENGINE_ENGINE_H
#define RATION_ENGINE_ENGINE_H

#include "core/base/clock.h"
#include "engine/events.h"
#include "engine/generation.h"
#include "engine/overrides/overrides.h"
#include "engine/renewal.h"
#include "engine/tables/tables.h"
#include "store/store.h"

#include <pthread.h>

/* Where a claim is counted. */
typedef enum rn_place {
    RN_LOCAL,
    RN_SHARED,
    RN_PLACE_COUNT
} rn_place;

struct ration_engine {
    rn_memory *memory;
    rn_memory *uncapped; /* for what counts apart from the cap */
    ration_counter *memo_counter;
    rn_memo_table memos; /* of that counter */
    rn_events events;
    rn_renewal renewal;
    ration_counter *standby_copies;   /* with a shared store: what this node knows of it */
    struct rn_standby *standby;       /* likewise, and only for stores.c */
    rn_store *stores[RN_PLACE_COUNT]; /* the shared one may be NULL */
    unsigned fork_count;              /* rn_fork_count when it was made */
    bool needs_durable_store;
    bool shadow;
    uint64_t keyless_fingerprint; /* that of the empty key */
    rn_generation *_Atomic current;
    rn_clock clock;
    _Atomic uint64_t logged_steps; /* of the clock */
    atomic_uint node_count;        /* as the shared store or the state file last said, or 0 */
    rn_overrides overrides;
    rn_catalog tables;
    void (*log)(void *context, bool is_warning, const char *line); /* or NULL */
    void *log_context;

    rn_spinlock current_lock;    /* makes reading `current` and counting a user one step */
    pthread_mutex_t reload_lock; /* for making and freeing generations, and for `retired` */
    GHashTable *direct_counters; /* by their ids; also under `reload_lock` */
    GPtrArray *meters;           /* likewise */
    GPtrArray *retired;          /* replaced generations that may still have users */
};

/* How many forks lie between the process that made the first engine and this one. */
extern unsigned rn_fork_count;

/* A child has none of the engine's threads, and any of its locks may be held for ever. */
static inline bool rn_engine_is_inherited(const ration_engine *engine)
{
    return engine->fork_count != rn_fork_count;
}

/* The generation in force, kept alive until rn_engine_leave. Decisions never free one: that can
 * take long, and is left to a reload or to ration_engine_tidy. */
rn_generation *rn_engine_enter(ration_engine *engine);
void rn_engine_leave(rn_generation *generation);

static inline rn_place rn_place_of(const ration_engine *engine, rn_sharing sharing)
{
    return engine->stores[RN_SHARED] && sharing != RN_SHARING_LOCAL ? RN_SHARED : RN_LOCAL;
}

/* Every rn_counter, in an array to unref. Those that the local store is to keep durably come first.
 * Needs `reload_lock`, if other threads use the engine. */
GPtrArray *rn_all_counters(const ration_engine *engine, const rn_generation *generation,
                           size_t *durable_count);

/* Completes a public call: hands the caller a sentence on its status, or frees that. It takes over
 * `cause`, which may be NULL. */
ration_status rn_report(ration_status status, char *cause, char **error);

static inline int64_t rn_engine_now_us(ration_engine *engine)
{
    return rn_clock_now_ns(&engine->clock) / 1000;
}

#endif
