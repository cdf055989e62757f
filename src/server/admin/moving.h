/* GET /v1/export and POST /v1/import, which move rows, overrides and usage to another deployment.
 * docs/plans.md has the form of their items. */
#ifndef RATION_SERVER_ADMIN_MOVING_H
#define RATION_SERVER_ADMIN_MOVING_H

#include "server/admin/call.h"

admin_handler admin_export, admin_import;

#endif
