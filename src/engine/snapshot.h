/* The use and records in an engine's memory as bytes, for the engine that follows it. */
#ifndef RATION_ENGINE_SNAPSHOT_H
#define RATION_ENGINE_SNAPSHOT_H

#include "engine/engine.h"

/* Of these rn_counter, while nothing decides. To g_free. */
void *rn_snapshot_take(ration_engine *engine, const GPtrArray *counters, size_t *size);

/* For an engine that has its stores and has decided nothing. False, with `error` to g_free. */
bool rn_snapshot_restore(ration_engine *engine, ration_text snapshot, char **error);

#endif
