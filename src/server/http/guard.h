/* Who may call a route: the token, and without one the rules for browsers and other machines. */
#ifndef RATION_SERVER_HTTP_GUARD_H
#define RATION_SERVER_HTTP_GUARD_H

#include "server/http/route.h"

/* False if it has refused the exchange, whose route may be NULL. */
bool http_guard_admits(http_exchange *exchange);

#endif
