/* Turns bytes into replies. One that is a bulk string, as a decision's is, allocates nothing. */
#ifndef RATION_STORE_REDIS_CLIENT_READER_H
#define RATION_STORE_REDIS_CLIENT_READER_H

#include <hiredis.h>
#include <stdbool.h>

typedef struct rn_redis_reader rn_redis_reader;

rn_redis_reader *rn_redis_reader_new(void);
void rn_redis_reader_free(rn_redis_reader *reader);
void rn_redis_reader_feed(rn_redis_reader *reader, const char *data, size_t size);

/* The next reply, which lasts until the next call here. Otherwise NULL, with `failure` set to a
 * static sentence if there will be no more. */
const redisReply *rn_redis_reader_next(rn_redis_reader *reader, const char **failure);

/* These look into a reply of any shape, or NULL, and give NULL, "" or -1 for what is not there. */
const redisReply *rn_reply_item(const redisReply *array, size_t index);
const char *rn_reply_text(const redisReply *reply);
long long rn_reply_number(const redisReply *reply); /* an integer, or a string of digits */

/* Whether it is an error whose first word is `code`. */
bool rn_reply_has_code(const redisReply *reply, const char *code);

#endif
