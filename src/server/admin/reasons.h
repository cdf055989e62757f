/* Why a rule and its tiers match a request or do not. Secrets show only as a prefix. */
#ifndef RATION_SERVER_ADMIN_REASONS_H
#define RATION_SERVER_ADMIN_REASONS_H

#include "policy/policy.h"

#include <jansson.h>

typedef struct rn_values rn_values;

/* The request's attributes as the policy sees them. Both must outlast the result. */
rn_values *reasons_begin(const ration_policy *policy, const ration_request *request);
void reasons_end(rn_values *values);

/* A list of sentences. `tier` is the one that rn_select chose, or NULL if it passed the rule by. */
json_t *reasons_json(const rn_rule *rule, const rn_tier *tier, rn_values *values);

/* An address shows whole here, as patterns are held against all of it. */
void reasons_append_value(GString *out, const rn_attribute *attribute, ration_text value);

#endif
