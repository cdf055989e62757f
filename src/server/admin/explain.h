/* The route that says what the policy makes of a request, and why. */
#ifndef RATION_SERVER_ADMIN_EXPLAIN_H
#define RATION_SERVER_ADMIN_EXPLAIN_H

#include "server/admin/call.h"

admin_handler admin_explain;

#endif
