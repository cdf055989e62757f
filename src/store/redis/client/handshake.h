/* What a server says of itself when a connection to it starts. */
#ifndef RATION_STORE_REDIS_CLIENT_HANDSHAKE_H
#define RATION_STORE_REDIS_CLIENT_HANDSHAKE_H

#include "store/redis/client/reader.h"

#include <stdint.h>

/* The value of `name` in a reply to HELLO, or "". */
const char *rn_hello_field(const redisReply *hello, const char *name);

/* From a reply to INFO: the policy by which the server may evict keys, to be freed, or NULL. */
char *rn_eviction_policy(const redisReply *info);

/* What to add to uv_hrtime, in microseconds, to get the server's Unix time or a little more. */
typedef struct rn_server_clock {
    int64_t offset_us;
    int64_t asked_us; /* when the TIME that is under way was sent, or 0 */
} rn_server_clock;

/* Takes in the reply to TIME. False if it is no time. */
bool rn_server_clock_adjust(rn_server_clock *clock, const redisReply *time, int64_t answered_us);

#endif
