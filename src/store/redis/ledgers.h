/* Reads ledgers from Redis, a page at a time, for any thread but the remote's. */
#ifndef RATION_STORE_REDIS_LEDGERS_H
#define RATION_STORE_REDIS_LEDGERS_H

#include "store/ledger.h"
#include "store/redis/client/client.h"
#include "util/io/mailbox.h"

extern const char rn_ledgers_lua[];

typedef struct rn_ledger_reader {
    rn_redis *redis;
    unsigned script;
    rn_mailbox *mailbox; /* of the client's thread */
    char *prefix;
} rn_ledger_reader;

/* As `read_ledgers` in store/store.h. */
ration_status rn_redis_read_ledgers(const rn_ledger_reader *reader, rn_ledger_query *query,
                                    GPtrArray *found, char **error);

#endif
