/* The route that says what a request comes to, and why. */
#ifndef RATION_SERVER_ADMIN_EXPLAIN_H
#define RATION_SERVER_ADMIN_EXPLAIN_H

#include "server/admin/call.h"

admin_handler admin_explain;

#endif
