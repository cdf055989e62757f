/* One connection: it logs in, pipelines commands, pairs replies with them and notices silence. */
#ifndef RATION_STORE_REDIS_CLIENT_LINK_H
#define RATION_STORE_REDIS_CLIENT_LINK_H

#include "store/redis/client/reader.h"
#include "store/redis/client/settings.h"

typedef struct rn_redis_link rn_redis_link;

/* They come from the loop, never from inside a function here. */
typedef struct rn_redis_link_events {
    void (*opened)(void *context);
    void (*silence_changed)(void *context);                   /* may be NULL */
    void (*pushed)(void *context, const redisReply *message); /* NULL unless it subscribes */
    void (*failed)(void *context, const char *reason);        /* must close the link */
} rn_redis_link_events;

/* Called once for each command; with NULL, from rn_redis_link_close, if no reply will come. */
typedef void rn_redis_answer(void *context, const redisReply *reply);

rn_redis_link *rn_redis_link_open(const rn_redis_settings *settings,
                                  const rn_redis_address *address, const rn_redis_login *login,
                                  const rn_redis_link_events *events, void *context);
void rn_redis_link_close(rn_redis_link *link);

/* Once it has opened, these two queue a command for the loop's next write. `answer` may be NULL.
 * The first returns the buffer to which the caller must append the command. */
GString *rn_redis_link_begin(rn_redis_link *link, rn_redis_answer *answer, void *context);
void rn_redis_link_ask(rn_redis_link *link, rn_redis_answer *answer, void *context,
                       ...) G_GNUC_NULL_TERMINATED;

/* Whether a reply is awaited, and nothing has come for the timeout. */
bool rn_redis_link_is_silent(const rn_redis_link *link);
bool rn_redis_link_is_idle(const rn_redis_link *link);

/* Since when, by uv_hrtime, the server has owed a byte: now if it owes none, 0 before any has come.
 */
uint64_t rn_redis_link_quiet_since_ns(const rn_redis_link *link);

#endif
