/* The server's listeners: which protocol each address gets, and with what settings. */
#ifndef RATION_SERVER_FRONTS_H
#define RATION_SERVER_FRONTS_H

#include "server/admin/admin.h"
#include "server/envoy/service.h"
#include "server/ports.h"
#include "server/workers.h"

typedef struct server_fronts server_fronts;

/* Starts the workers for every port that is open. NULL on failure, with a sentence in `error` for
 * the caller to g_free. */
server_fronts *fronts_open(ration_engine *engine, envoy_service *envoy, admin_settings *admin,
                           const server_options *options, const server_ports *ports, char **error);

/* Begins to serve, and says so in the log. `arrivals` is that of the ports. */
void fronts_serve(server_fronts *fronts, int arrivals);

worker_pool *fronts_workers(server_fronts *fronts);

/* Waits a bounded time for the requests in flight. */
void fronts_close(server_fronts *fronts);

#endif
