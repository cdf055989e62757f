/* An engine for a command that asks no server. */
#ifndef RATION_TOOLS_CLI_OFFLINE_H
#define RATION_TOOLS_CLI_OFFLINE_H

#include <jansson.h>
#include <ration/engine.h>

/* With the values of --table, or NULL. Gives NULL, with `errors` as lines to g_free. */
ration_engine *offline_engine_new(ration_policy *policy, const char *const *tables, char **errors);

/* What POST /v1/explain would answer on a new server with that policy. NULL after saying why. */
json_t *offline_explain(const char *policy_path, const char *const *tables, const char *body);

#endif
