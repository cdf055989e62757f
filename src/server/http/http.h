/* The HTTP API, as a protocol for net. */
#ifndef RATION_SERVER_HTTP_HTTP_H
#define RATION_SERVER_HTTP_HTTP_H

#include "server/http/proxy_gaps.h"
#include "server/request/decider.h"

typedef struct http_route http_route; /* see http_route.h */

typedef struct http_route_table {
    const http_route *routes;
    size_t count;
} http_route_table;

typedef struct http_settings {
    ration_engine *engine;
    bool all_shadow; /* as in the engine's options */
    bool legacy_headers;
    bool is_loopback;  /* else, without a token, only checks and peeks are served */
    const char *token; /* or NULL; it must outlast the context */

    /* The host of a TCP listener as written, or NULL. On loopback, a Host header must name this or
     * another loopback host. */
    const char *host;

    /* Served after the decision API, or instead of it. The routes must outlast the context. */
    http_route_table routes;
    void *route_context; /* for those routes; each thread's settings may have its own */
    bool without_api;

    proxy_gaps *gaps; /* or NULL; it must outlast the context */

    const char *token_flag; /* the option that sets `token`, for errors; NULL means --token */
} http_settings;

/* What the sessions of one thread share, and the context for http_protocol's `open`. */
typedef struct http_context http_context;

/* It keeps a copy of the settings and their text. */
http_context *http_context_new(const http_settings *settings, decider *thread_decider);
void http_context_free(http_context *context);

extern const net_protocol http_protocol;

#endif
