/* Keeps a node counting while Redis gives no answer or has lost its data. It remembers what Redis
 * told of each key, answers in Redis's place, and afterwards writes what Redis is missing. */
#ifndef RATION_STORE_REDIS_STANDBY_STANDBY_H
#define RATION_STORE_REDIS_STANDBY_STANDBY_H

#include "core/base/clock.h"
#include "core/memory/memory.h"
#include "store/redis/remote.h"

typedef struct rn_standby rn_standby;

typedef struct rn_standby_links {
    rn_table *copies; /* of rn_standby_copies, which is filled if it `is_saved` */
    rn_memo_table *memos;
    void (*note_due)(void *context); /* a late write has met a ledger with an event due */
    void *context;
} rn_standby_links;

/* Before the remote's first job. The remote owns the result, and all else must outlast it. NULL
 * without memory.
 */
rn_standby *rn_standby_attach(rn_remote *remote, rn_memory *memory, rn_clock *clock,
                              rn_standby_links links);

/* Once, before the first job too: goes on from the copies that an earlier process left. */
void rn_standby_recall(rn_standby *standby);

#endif
