/* What a request's attributes come to, and where each came from. Secrets show only as a prefix. */
#ifndef RATION_SERVER_ADMIN_ATTRIBUTES_JSON_H
#define RATION_SERVER_ADMIN_ATTRIBUTES_JSON_H

#include "server/admin/reasons.h"

/* The attributes of the policy, and then the request's others. */
json_t *attributes_json(const ration_policy *policy, rn_values *values);

#endif
