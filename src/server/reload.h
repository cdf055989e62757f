/* Reads the policy and the Envoy folder again. What has a mistake leaves the old one in force. */
#ifndef RATION_SERVER_RELOAD_H
#define RATION_SERVER_RELOAD_H

#include "server/envoy/service.h"
#include "server/monitor/reading.h"
#include "server/options.h"

typedef struct reloader reloader;

/* Loads the Envoy folder for the first time. NULL, with `error` to g_free, if that fails. */
reloader *reloader_new(ration_engine *engine, envoy_service *envoy, const server_options *options,
                       char **error);
void reloader_free(reloader *self);

/* These two wait while files are read, on any thread, and log what happens. The first gives false
 * if nothing was read from a file. */
bool reloader_reload(reloader *self);
void reloader_follow_changes(reloader *self);

/* To follow the engine's refusal of a policy: the flags that a durable rule of it lacks, or "". */
const char *missing_store_advice(const ration_policy *policy, const ration_engine_options *options);

/* For any thread. It does not wait for a reload. */
reload_reading reloader_state(reloader *self);

#endif
