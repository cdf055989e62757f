/* GET /v1/usage. */
#ifndef RATION_SERVER_ADMIN_USAGE_API_H
#define RATION_SERVER_ADMIN_USAGE_API_H

#include "server/admin/call.h"

admin_handler admin_list_usage;

#endif
