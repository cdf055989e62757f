/* Gives a new engine's counters and clock what its state file holds. */
#ifndef RATION_ENGINE_RESTORING_H
#define RATION_ENGINE_RESTORING_H

#include "engine/engine.h"
#include "store/journal/counter.h"

/* Puts the journal around the local store. False, with `error` to g_free. */
bool rn_restore_state(ration_engine *engine, const ration_engine_options *options, char **error);

/* The table for a saved counter. That of a rule that is gone is set aside. NULL if none can be
 * made.
 */
rn_table *rn_restore_table(ration_engine *engine, const rn_saved_counter *saved);

#endif
