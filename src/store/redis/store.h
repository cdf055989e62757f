/* The store that counts in Redis. It puts off every job, for its thread to send with others. */
#ifndef RATION_STORE_REDIS_STORE_H
#define RATION_STORE_REDIS_STORE_H

#include "store/redis/remote.h"
#include "store/store.h"

/* Takes over the remote. With `sends_time`, a job's time replaces Redis's own. */
rn_store *rn_redis_store_new(rn_remote *remote, bool sends_time);

/* The rest is for a store that is built around this one. */

rn_remote *rn_redis_store_remote(rn_store *store);

/* What is sent for a job's claim, and gets Redis's answer. */
rn_script_claim *rn_redis_store_sent(const rn_job *job, size_t index);

/* These run on the remote's thread: before a job is sent, and before its claims get the answers. */
typedef struct rn_redis_hooks {
    void (*before)(void *context, rn_job *job);
    void (*after)(void *context, rn_job *job);
    void *context;
} rn_redis_hooks;

/* Before the first job. */
void rn_redis_store_hook(rn_store *store, rn_redis_hooks hooks);

#endif
