/* The Redis protocol, as a protocol for net. */
#ifndef RATION_SERVER_RESP_RESP_H
#define RATION_SERVER_RESP_RESP_H

#include "server/request/decider.h"
#include "server/request/problem.h"

#define RESP_DATABASES 256

typedef struct resp_settings {
    ration_engine *engine;
    const char *token; /* or NULL; must outlast the context */
    bool is_loopback;
} resp_settings;

/* What the sessions of one thread share, and the context for resp_protocol's `open`. */
typedef struct resp_context resp_context;

/* It keeps a copy of the settings. Free it only when no round of its sessions is pending. */
resp_context *resp_context_new(const resp_settings *settings, decider *thread_decider);
void resp_context_free(resp_context *context);

/* Adds the request of one CL.THROTTLE or RATION.TAKE command, as it is typed into redis-cli, to the
 * list. It needs the context for as long as it lasts, but no decider. */
bool resp_plan(resp_context *context, ration_text line, uint8_t database, request_list *list,
               request_problem *problem);

extern const net_protocol resp_protocol;

#endif
