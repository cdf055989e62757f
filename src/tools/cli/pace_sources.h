/* Turns for `ration pace` from a Ration server. What they are given outlasts them. */
#ifndef RATION_TOOLS_CLI_PACE_SOURCES_H
#define RATION_TOOLS_CLI_PACE_SOURCES_H

#include "tools/client/http.h"
#include "tools/pace/queue.h"
#include "tools/pace/source.h"

/* The server's policy decides, by the attribute `key`. */
pace_source *pace_http_source(const http_server *server, const char *key);

/* The server keeps the queue, by RATION.TAKE. NULL, with `error` to be freed, if the URL is wrong.
 */
pace_source *pace_resp_source(const http_server *server, const pace_queue *queue, char **error);

/* A mistake is a refusal, and an outage is waited out. */
pace_turn pace_failure_to_ask(const char *server, const GError *error);
pace_turn pace_failure_to_count(const char *server);

#endif
