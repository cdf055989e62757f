/* Records back into a table. Nothing else may use the store meanwhile. */
#ifndef RATION_STORE_JOURNAL_RESTORE_H
#define RATION_STORE_JOURNAL_RESTORE_H

#include "store/journal/record.h"

/* Applies the records that were written at `written_us`. Live state is never dropped, so this
 * raises the store's cap as far as it must; the caller puts it back. RATION_ERROR_STORE if the
 * records are malformed, or RATION_ERROR_MEMORY. */
ration_status rn_restore(rn_table *table, const void *records, size_t size, int64_t written_us);

#endif
