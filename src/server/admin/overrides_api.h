/* The routes that list and change overrides. */
#ifndef RATION_SERVER_ADMIN_OVERRIDES_API_H
#define RATION_SERVER_ADMIN_OVERRIDES_API_H

#include "engine/overrides/override.h"
#include "server/admin/call.h"

admin_handler admin_list_overrides, admin_set_override, admin_remove_override;

/* As it stands under `policy`. */
json_t *override_json(const rn_override *override, const ration_policy *policy, int64_t now_us);

#endif
