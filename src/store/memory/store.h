/* The store that counts in this process's memory. It puts off no job. */
#ifndef RATION_STORE_MEMORY_STORE_H
#define RATION_STORE_MEMORY_STORE_H

#include "store/store.h"

/* `memos` may be NULL if no claim will have one. */
rn_store *rn_memory_store_new(rn_memo_table *memos);

#endif
