/* Keeps the index of overrides in step with a store's records. Any thread may call. */
#ifndef RATION_ENGINE_OVERRIDES_OVERRIDES_H
#define RATION_ENGINE_OVERRIDES_OVERRIDES_H

#include "engine/overrides/direct_names.h"
#include "engine/overrides/versions.h"
#include "engine/replica/replica.h"

typedef struct rn_overrides {
    rn_override_index index;
    rn_direct_names direct_names;
    size_t most;     /* RATION_MAX_OVERRIDES */
    rn_clock *clock; /* that of their times; set it before opening */
    rn_records *records;
    rn_override_versions versions;
    rn_replica replica;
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

#endif
