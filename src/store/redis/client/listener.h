/* Keeps a second connection subscribed to the client's channel, on the server of the first slot. */
#ifndef RATION_STORE_REDIS_CLIENT_LISTENER_H
#define RATION_STORE_REDIS_CLIENT_LISTENER_H

#include "store/redis/client/topology.h"

typedef struct rn_listener rn_listener;

rn_listener *rn_listener_new(const rn_redis_settings *settings, const rn_topology *topology);
void rn_listener_free(rn_listener *listener);

/* For when the topology has changed. */
void rn_listener_follow(rn_listener *listener);

/* Whether a message has come on the present connection. */
bool rn_listener_has_heard(const rn_listener *listener);

#endif
