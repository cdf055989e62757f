/* Bytes to and from one server, over TCP, TLS or a Unix socket. */
#ifndef RATION_STORE_REDIS_CLIENT_STREAM_H
#define RATION_STORE_REDIS_CLIENT_STREAM_H

#include "store/redis/client/settings.h"

typedef struct rn_redis_stream rn_redis_stream;

/* They come from the loop, never from inside a function here, and each may close the stream. */
typedef struct rn_redis_stream_events {
    void (*opened)(void *context);
    void (*received)(void *context, const char *data, size_t size);
    void (*failed)(void *context, const char *reason); /* must close it */
} rn_redis_stream_events;

/* Tries each address that the host has. */
rn_redis_stream *rn_redis_stream_open(const rn_redis_settings *settings,
                                      const rn_redis_address *address,
                                      const rn_redis_stream_events *events, void *context);

/* No event follows, and what is unsent is dropped. */
void rn_redis_stream_close(rn_redis_stream *stream);

/* Only once it has opened. */
void rn_redis_stream_write(rn_redis_stream *stream, const char *data, size_t size);

#endif
