/* The store that keeps another's memory in a state file. Memory decides and is charged at once. The
 * answer for a durable claim then waits until the file has what changed. */
#ifndef RATION_STORE_JOURNAL_STORE_H
#define RATION_STORE_JOURNAL_STORE_H

#include "store/journal/state_file.h"
#include "store/store.h"

/* Takes over a store that puts off no job, and the file. The counters are those that the file was
 * opened with, as for `keep`. */
rn_store *rn_journal_store_new(rn_store *memory, rn_state_file *file, const GPtrArray *counters,
                               size_t durable_count);

rn_state_file *rn_journal_store_file(rn_store *store);

#endif
