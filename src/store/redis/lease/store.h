/* The store that answers busy keys from units which Redis has already charged, and passes all else
 * on to Redis. No lock spans the two, so a check that is denied may leave receipts. */
#ifndef RATION_STORE_REDIS_LEASE_STORE_H
#define RATION_STORE_REDIS_LEASE_STORE_H

#include "core/base/clock.h"
#include "store/store.h"

/* Takes over a Redis store. The memory and the clock must outlast it. */
rn_store *rn_lease_store_new(rn_store *redis, rn_memory *memory, rn_clock *clock);

#endif
