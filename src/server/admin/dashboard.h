/* The dashboard's files, which the build takes from web/. They hold no keys. */
#ifndef RATION_SERVER_ADMIN_DASHBOARD_H
#define RATION_SERVER_ADMIN_DASHBOARD_H

#include "server/http/route.h"

/* The page names its other files under this path. */
#define DASHBOARD_FOLDER "/web/"

/* Serves the page at "/", and each of those files. */
void dashboard_serve(http_exchange *exchange);

#endif
