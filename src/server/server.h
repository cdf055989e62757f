/* The life of a server: starting, reloading, housekeeping, upgrading and stopping. */
#ifndef RATION_SERVER_SERVER_H
#define RATION_SERVER_SERVER_H

#include "server/options.h"

/* Serves until SIGTERM, SIGINT or an upgrade, and takes over the process's signals. It gives up the
 * caller's hold on `policy`. False if it could not start or save its state, with a sentence in
 * `error` to g_free. */
bool server_run(ration_policy *policy, const server_options *options, char **error);

#endif
