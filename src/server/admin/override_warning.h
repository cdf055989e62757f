/* What an operator should know of an override that has been set, though it is not wrong. */
#ifndef RATION_SERVER_ADMIN_OVERRIDE_WARNING_H
#define RATION_SERVER_ADMIN_OVERRIDE_WARNING_H

#include "server/admin/call.h"

/* A sentence on why it may hold for fewer requests than it seems to, or NULL. Static. */
const char *override_warning(const admin_call *call, const ration_override_key *key,
                             const ration_override *override);

#endif
