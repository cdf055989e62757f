/* The routes of the decision listener. */
#ifndef RATION_PROTOCOL_HTTP_API_H
#define RATION_PROTOCOL_HTTP_API_H

#include "protocol/http_route.h"

extern const http_route_table http_api;

/* GET /healthz, which other listeners have too. */
void http_serve_health(http_exchange *exchange);

#endif
