/* POST /json and /healthcheck, as on the HTTP port of envoyproxy/ratelimit. */
#ifndef RATION_SERVER_ENVOY_ROUTES_H
#define RATION_SERVER_ENVOY_ROUTES_H

#include "server/http/http.h"

/* Their `route_context` is the thread's envoy_context. */
extern const http_route_table envoy_routes;

#endif
