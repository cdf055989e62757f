/* The routes that list and change overrides, and the one that lifts a block. */
#ifndef RATION_SERVER_ADMIN_OVERRIDES_API_H
#define RATION_SERVER_ADMIN_OVERRIDES_API_H

#include "server/admin/call.h"

admin_handler admin_list_overrides, admin_set_override, admin_remove_override, admin_unblock;

json_t *override_json(const admin_call *call, const ration_override *override);

#endif
