/* The store that counts in this process's memory. It puts off no job. */
#ifndef RATION_STORE_MEMORY_STORE_H
#define RATION_STORE_MEMORY_STORE_H

#include "store/store.h"

rn_store *rn_memory_store_new(void);

#endif
