/* The probes that every HTTP listener answers. */
#ifndef RATION_SERVER_HTTP_HEALTH_H
#define RATION_SERVER_HTTP_HEALTH_H

#include "server/http/route.h"

/* GET /healthz: the process lives. */
void http_serve_health(http_exchange *exchange);

/* GET /readyz: it should be sent requests. */
void http_serve_readiness(http_exchange *exchange);

#endif
