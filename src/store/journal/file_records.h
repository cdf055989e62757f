/* Records in the state file: a table for each collection, made when it gets its first. */
#ifndef RATION_STORE_JOURNAL_FILE_RECORDS_H
#define RATION_STORE_JOURNAL_FILE_RECORDS_H

#include "store/journal/state_file.h"
#include "store/records.h"

/* For use while the file is open. A change returns once it is on the disk. */
rn_records *rn_file_records_new(rn_state_file *file);

#endif
