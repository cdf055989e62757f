/* Sees each call through to its end: sends it in its turn, sends it again if Redis says that it
 * did not run, and fails it if Redis stays silent. */
#ifndef RATION_STORE_REDIS_CLIENT_CALLS_H
#define RATION_STORE_REDIS_CLIENT_CALLS_H

#include "store/redis/client/topology.h"

typedef struct rn_calls rn_calls;

rn_calls *rn_calls_new(const rn_redis_settings *settings, rn_topology *topology);

/* Fails those that are left. The topology must have been freed just before. */
void rn_calls_free(rn_calls *calls);

void rn_calls_add(rn_calls *calls, rn_redis_call *call);

/* Looks again at the calls that wait for a node. */
void rn_calls_resume(rn_calls *calls);

#endif
