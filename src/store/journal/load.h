/* Reads the file into the memory store. It writes nothing. */
#ifndef RATION_STORE_JOURNAL_LOAD_H
#define RATION_STORE_JOURNAL_LOAD_H

#include "store/journal/journal.h"

/* Fills the tables that `find` gives, which may take the store over its cap, and tracks them. The
 * journal's time becomes the file's latest, if that is after `now_us`. */
bool rn_load(rn_journal *journal, rn_memory *store, int64_t now_us, rn_find_table_fn find,
             void *context);

#endif
