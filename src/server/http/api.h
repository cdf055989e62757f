/* The routes of the decision listener. */
#ifndef RATION_SERVER_HTTP_API_H
#define RATION_SERVER_HTTP_API_H

#include "server/http/route.h"

extern const http_route_table http_api;

/* GET /healthz, which other listeners have too. */
void http_serve_health(http_exchange *exchange);

#endif
