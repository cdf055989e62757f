/* Keeps the index of overrides in step with a store's records. Any thread may call. */
#ifndef RATION_ENGINE_OVERRIDES_OVERRIDES_H
#define RATION_ENGINE_OVERRIDES_OVERRIDES_H

#include "core/base/clock.h"
#include "engine/overrides/direct_names.h"
#include "engine/overrides/merge.h"

#define RN_OVERRIDES_COLLECTION "overrides"

typedef struct rn_overrides {
    rn_override_index index;
    rn_direct_names direct_names;
    size_t most;     /* RATION_MAX_OVERRIDES */
    rn_clock *clock; /* that of their times; set it before opening */
    rn_records *records;
    void (*log)(void *context, bool is_warning, const char *line); /* or NULL */
    void *log_context;

    /* Held from a call of the store until its outcome is in the index, so that an older answer
     * never overwrites a newer. The second lock gives changes their turn during a long load. */
    pthread_mutex_t store_lock, turn_lock;
    rn_record_page page;
    int64_t lead_us; /* of the times in the store */
    rn_merge merge;
    int64_t quiet_until_us;

    pthread_t thread; /* pulls the changes of a shared store */
    bool has_thread;
    pthread_mutex_t lock; /* for all below */
    pthread_cond_t has_news;
    int64_t progress_us; /* monotonic: when the engine began, or the last page came */
    bool has_pulled, is_stopping;
} rn_overrides;

/* These four are for the owning thread. Call the first before the stores are opened. */
void rn_overrides_init(rn_overrides *overrides);

/* Loads the overrides from `records`, which must last until rn_overrides_stop. It waits for a
 * shared store until that fails or has been silent for a second, and then goes on in the
 * background. */
ration_status rn_overrides_open(rn_overrides *overrides, rn_records *records,
                                const ration_engine_options *options, char **error);
void rn_overrides_stop(rn_overrides *overrides); /* the index can still be read */
void rn_overrides_destroy(rn_overrides *overrides);

/* These two wait for the store. After a failure nothing has changed here, and `error` may have a
 * sentence to g_free. What `removed` gets is to g_free too. */
ration_status rn_overrides_put(rn_overrides *overrides, const rn_override *override, int64_t now_us,
                               char **error);
ration_status rn_overrides_remove(rn_overrides *overrides, const rn_override_id *id, int64_t now_us,
                                  rn_override **removed, char **error);

/* How many a store holds, for one that is not in use. */
size_t rn_overrides_stored_in(rn_records *records, int64_t now_us);

#endif
