/* The routes that list and change overrides. */
#ifndef RATION_SERVER_ADMIN_OVERRIDES_API_H
#define RATION_SERVER_ADMIN_OVERRIDES_API_H

#include "server/admin/call.h"

admin_handler admin_list_overrides, admin_set_override, admin_remove_override;

json_t *override_json(const admin_call *call, const ration_override *override);

#endif
