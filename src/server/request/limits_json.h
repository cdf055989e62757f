/* A policy's rules as JSON, for clients to read. */
#ifndef RATION_SERVER_REQUEST_LIMITS_JSON_H
#define RATION_SERVER_REQUEST_LIMITS_JSON_H

#include <glib.h>
#include <ration/engine.h>

/* Appends one object. It holds no lookup, and no secret value whole. */
void limits_json_append(GString *out, const ration_policy *policy, bool all_shadow);

/* The engine's policy, with the defaults that depend on its store. */
void limits_json_append_in_force(GString *out, ration_engine *engine, bool all_shadow);

/* Whether the engine has a store that other nodes share. */
bool limits_are_shared(ration_engine *engine);

#endif
