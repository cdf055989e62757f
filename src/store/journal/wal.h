/* SQLite reads its write-ahead log up to the first frame that is not sound, and says nothing of the
 * rest. This tells damage from a write that a crash cut short. */
#ifndef RATION_STORE_JOURNAL_WAL_H
#define RATION_STORE_JOURNAL_WAL_H

#include <stdbool.h>

/* Whether the log beside the file at `path` has lost commits that were complete. Call it before
 * SQLite opens the file, which `descriptor` is open on. */
bool rn_wal_has_lost_commits(const char *path, int descriptor);

#endif
