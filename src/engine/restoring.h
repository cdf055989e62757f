/* Gives a new engine's counters and clock what its state file holds. */
#ifndef RATION_ENGINE_RESTORING_H
#define RATION_ENGINE_RESTORING_H

#include "engine/engine.h"

/* Puts the journal around the local store. False, with `error` to g_free. */
bool rn_restore_state(ration_engine *engine, const ration_engine_options *options, char **error);

#endif
