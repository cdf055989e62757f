/* The routes that a proxy asks before it forwards a request. */
#ifndef RATION_SERVER_HTTP_PROXY_AUTH_H
#define RATION_SERVER_HTTP_PROXY_AUTH_H

#include "server/http/route.h"

void proxy_auth_serve(http_exchange *exchange);

/* Tells a caller that is not trusted why in a header too, as auth_request drops the body. */
void proxy_auth_serve_nginx(http_exchange *exchange);

/* Denies with the reply that the end user should get. */
void proxy_auth_finish(http_exchange *exchange);

/* Denies with 403 and no body: auth_request turns a 429 into a 500, and a body ends keep-alive. */
void proxy_auth_finish_nginx(http_exchange *exchange);

#endif
