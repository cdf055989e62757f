/* The routes on how the server stands. */
#ifndef RATION_SERVER_ADMIN_STATUS_H
#define RATION_SERVER_ADMIN_STATUS_H

#include "server/admin/call.h"

admin_handler admin_get_status, admin_get_metrics, admin_get_limits, admin_reload;

#endif
