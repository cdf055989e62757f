/* A policy's rules as JSON, for clients to read. */
#ifndef RATION_SERVER_REQUEST_LIMITS_JSON_H
#define RATION_SERVER_REQUEST_LIMITS_JSON_H

#include "policy/policy.h"

#include <jansson.h>

/* Appends one object. It holds no lookup, and no secret value whole. */
void limits_json_append(GString *out, const ration_policy *policy, bool all_shadow);

/* The engine's policy, with the defaults that depend on its store. */
void limits_json_append_in_force(GString *out, ration_engine *engine, bool all_shadow);

/* An object with those of `limit_from`, `burst_from`, `anchor`, `history` and `notify_at` that the
 * rule has. */
json_t *limits_json_of_plan(const rn_rule *rule);

/* Whether the engine has a store that other nodes share. */
bool limits_are_shared(ration_engine *engine);

#endif
