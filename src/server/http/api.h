/* The routes of the decision listener. */
#ifndef RATION_SERVER_HTTP_API_H
#define RATION_SERVER_HTTP_API_H

#include "server/http/route.h"

extern const http_route_table http_api;

#endif
