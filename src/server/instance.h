/* One engine and all that serves from it. A process has a second only after a failed upgrade.
 * These are for the supervising thread. */
#ifndef RATION_SERVER_INSTANCE_H
#define RATION_SERVER_INSTANCE_H

#include "server/fronts.h"
#include "server/reload.h"

typedef struct server_instance {
    const server_options *options;
    ration_engine *engine;
    envoy_service *envoy;
    reloader *reloading;
    admin_settings admin;
    server_fronts *fronts;
    bool has_handed_over;
} server_instance;

/* Does all that can fail, opens the ports if need be, and serves nobody yet. `snapshot` may be
 * NULL. NULL on failure, with a sentence in `error` to g_free. */
server_instance *instance_new(ration_policy *policy, GBytes *snapshot,
                              const server_options *options, server_ports *ports, char **error);

/* About once a second while it serves. */
void instance_tidy(server_instance *self);

/* Ends its deciding for good, and gives the snapshot for the instance that follows. It still
 * delivers the replies that it holds. */
GBytes *instance_hand_over(server_instance *self, net_courier *courier);

/* Waits a bounded time for the requests in flight. */
void instance_stop(server_instance *self);

/* Stops it first. False if the state was not saved, with a sentence in `error` unless that is NULL
 * or has one. */
bool instance_free(server_instance *self, char **error);

#endif
