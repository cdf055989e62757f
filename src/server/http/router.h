/* From a message to the route that may serve it. */
#ifndef RATION_SERVER_HTTP_ROUTER_H
#define RATION_SERVER_HTTP_ROUTER_H

#include "server/http/route.h"

/* The first route with this path and method, or else the first with this path, or else NULL. */
const http_route *http_router_find(const http_settings *settings, const http_message *message);

/* Has the exchange's route serve its message, or refuses it. The route may be NULL. */
void http_router_serve(http_exchange *exchange);

#endif
