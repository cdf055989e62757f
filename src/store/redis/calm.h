/* Tells, from the jobs that pass, whether the watcher still has something to write to Redis. */
#ifndef RATION_STORE_REDIS_CALM_H
#define RATION_STORE_REDIS_CALM_H

#include "store/redis/batcher.h"

/* From the owning thread. After a trouble it watches for a tenth of a second before it says yes. */
bool rn_is_calm(rn_batcher *batcher, rn_mailbox *mailbox);

#endif
