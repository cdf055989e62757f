/* Picks and joins an engine's stores. Nothing else in the engine knows which they are. */
#ifndef RATION_ENGINE_STORES_H
#define RATION_ENGINE_STORES_H

#include "engine/engine.h"

/* For an engine that has a generation and has decided nothing. False, with `error` to g_free. */
bool rn_stores_open(ration_engine *engine, const ration_engine_options *options, char **error);

/* Once any state file or snapshot is loaded. */
void rn_stores_begin(ration_engine *engine);

/* Closes those that are open. Returns NULL, or a sentence to g_free on what was not saved. Unless
 * `snapshot` is NULL, it gets what no store keeps, to g_free, or NULL if that is nothing. */
char *rn_stores_close(ration_engine *engine, void **snapshot, size_t *size);

/* A sentence to g_free if the engine must refuse a policy for a durable rule, else NULL. */
char *rn_stores_refusal(const ration_engine *engine, const ration_policy *policy);

#endif
