/* Keeps a node counting while Redis gives no answer or has lost its data. It remembers what Redis
 * told of each key, answers in Redis's place, and afterwards writes what Redis is missing. */
#ifndef RATION_STORE_REDIS_STANDBY_STANDBY_H
#define RATION_STORE_REDIS_STANDBY_STANDBY_H

#include "core/base/clock.h"
#include "core/memory/memory.h"
#include "store/redis/remote.h"

/* Before the remote's first job. The remote owns the result, and the memory and the clock must
 * outlast it. False if there is no memory. */
bool rn_standby_attach(rn_remote *remote, rn_memory *memory, rn_clock *clock);

#endif
