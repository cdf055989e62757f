/* ration lint, for a config folder of envoyproxy/ratelimit. */
#ifndef RATION_TOOLS_CLI_LINT_ENVOY_H
#define RATION_TOOLS_CLI_LINT_ENVOY_H

#include <jansson.h>
#include <stdbool.h>

/* Reports into `files`, or in plain text if that is NULL. False if the folder has a mistake. */
bool lint_envoy_folder(const char *path, json_t *files);

#endif
