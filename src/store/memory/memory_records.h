/* Records that last as long as the process. */
#ifndef RATION_STORE_MEMORY_MEMORY_RECORDS_H
#define RATION_STORE_MEMORY_MEMORY_RECORDS_H

#include "store/records.h"

rn_records *rn_memory_records_new(void);

#endif
