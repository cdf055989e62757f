/* Records in Redis. The script is redis_records.lua. */
#ifndef RATION_STORE_REDIS_REDIS_RECORDS_H
#define RATION_STORE_REDIS_REDIS_RECORDS_H

#include "store/records.h"
#include "store/redis/client/client.h"
#include "util/io/mailbox.h"

extern const char rn_records_lua[];

/* `script` is that one's place among the client's, and `mailbox` leads to the client's thread. Any
 * other thread may use the records while that runs, and does the work on the replies itself. */
rn_records *rn_redis_records_new(rn_redis *redis, unsigned script, rn_mailbox *mailbox,
                                 const char *prefix);

/* While they rest, Redis is asked for changes only after news that there may be some. */
void rn_redis_records_set_resting(rn_records *records, bool is_resting);
void rn_redis_records_note_news(rn_records *records);

#endif
