/* The record of shares, as JSON. */
#ifndef RATION_SERVER_ADMIN_SHARES_JSON_H
#define RATION_SERVER_ADMIN_SHARES_JSON_H

#include "server/admin/call.h"

admin_handler admin_get_shares;

#endif
