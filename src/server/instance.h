/* One engine and all that serves from it. A process has a second only after a failed upgrade.
 * These are for the supervising thread. */
#ifndef RATION_SERVER_INSTANCE_H
#define RATION_SERVER_INSTANCE_H

#include "server/events/announcer.h"
#include "server/fronts.h"
#include "server/reload.h"

typedef struct server_instance {
    const server_options *options;
    ration_engine *engine;
    envoy_service *envoy;
    reloader *reloading;
    admin_settings admin;
    announcer *announcing; /* instance_tidy starts it, if need be */
    server_fronts *fronts;
    GPtrArray *earlier_fronts; /* from before instance_resume, while they hold replies */
    bool has_handed_over;
} server_instance;

/* Does all that can fail, opens the ports if need be, and serves nobody yet. `snapshot` may be
 * NULL. NULL on failure, with a sentence in `error` to g_free. */
server_instance *instance_new(ration_policy *policy, GBytes *snapshot,
                              const server_options *options, server_ports *ports, char **error);

/* True if there is no Redis, or it answers. A mistake in its password file would also keep the old
 * process from starting again, so it must show before that stops. */
bool instance_try_redis(ration_policy *policy, const server_options *options, char **error);

/* About once a second while it serves. */
void instance_tidy(server_instance *self);

/* Gives what keeps another instance from going on where this one is, to g_free, or NULL. It waits
 * about so long for Redis to catch up. */
char *instance_obstacle(server_instance *self, int patience_ms);

/* Stops its deciding, and gives its connections to the courier. It still delivers the replies that
 * it holds. One of the next two follows. */
void instance_pause(server_instance *self, net_courier *courier);

/* Leaves it as instance_new does, with all that its engine knows. */
bool instance_resume(server_instance *self, const server_ports *ports, char **error);

/* Ends its engine, and gives the snapshot for the instance that follows. */
GBytes *instance_hand_over(server_instance *self);

bool instance_has_connections(const server_instance *self);

/* Gives the requests in flight a bounded time, and does not wait for them. */
void instance_drain(server_instance *self);

/* Waits a bounded time for the requests in flight. */
void instance_stop(server_instance *self);

/* Stops it first. False if the state was not saved, with a sentence in `error` unless that is NULL
 * or has one. */
bool instance_free(server_instance *self, char **error);

#endif
