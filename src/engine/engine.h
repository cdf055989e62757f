/* An engine: its stores, a clock, and the generation in force. */
#ifndef RATION_ENGINE_ENGINE_INTERNAL_H
#define RATION_ENGINE_ENGINE_INTERNAL_H

#include "engine/generation.h"
#include "engine/overrides/overrides.h"
#include "store/journal/state_file.h"
#include "store/redis/lease/keeper.h"

#include <pthread.h>

struct ration_engine {
    rn_memory *store;
    rn_remote *remote;         /* NULL without Redis */
    rn_lease_keeper *keeper;   /* NULL without Redis, and under an injected clock */
    rn_state_file *state_file; /* or NULL */
    bool needs_durable_store;
    bool shadow;
    uint64_t keyless_fingerprint; /* that of the empty key */
    rn_generation *_Atomic current;
    rn_clock clock;
    rn_overrides overrides;
    void (*log)(void *context, bool is_warning, const char *line); /* or NULL */
    void *log_context;

    rn_spinlock current_lock;    /* makes reading `current` and counting a user one step */
    pthread_mutex_t reload_lock; /* for making and freeing generations, and for `retired` */
    GHashTable *direct_counters; /* by their ids; also under `reload_lock` */
    GPtrArray *retired;          /* replaced generations that may still have users */
};

/* The generation in force, kept alive until rn_engine_leave. Decisions never free one: that can
 * take long, and is left to a reload or to ration_engine_tidy. */
rn_generation *rn_engine_enter(ration_engine *engine);
void rn_engine_leave(rn_generation *generation);

/* Whether keeping the rule's use falls to the state file, and not to Redis. */
static inline bool rn_is_kept_in_file(const ration_engine *engine, const rn_rule *rule)
{
    return rule->durable && (!engine->remote || rule->sharing == RN_SHARING_LOCAL);
}

static inline int64_t rn_engine_now_us(ration_engine *engine)
{
    return rn_clock_now_ns(&engine->clock) / 1000;
}

#endif
