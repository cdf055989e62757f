/* The serving threads, each with its own loop and its own way to the engine. */
#ifndef RATION_SERVER_WORKERS_H
#define RATION_SERVER_WORKERS_H

#include "server/monitor/monitor.h"
#include "server/net/address.h"
#include "server/request/decider.h"
#include "util/io/tls.h"

/* A listening socket and what is spoken on it. */
typedef struct worker_front {
    net_socket *socket;
    rn_tls_context *tls; /* or NULL */
    const net_protocol *protocol;
    size_t extra_connections; /* that it accepts when the server has all that it may */

    /* Each thread gets a context of its own for the protocol. */
    void *(*context_new)(const void *settings, decider *thread_decider);
    void (*context_free)(void *context);
    const void *settings;
} worker_front;

typedef struct worker_pool worker_pool;

/* `watching` may be NULL. It and the fronts must outlast the pool, which takes each one's socket,
 * and leaves NULL in its place. NULL on failure, with a sentence in `error` for the caller to
 * g_free. */
worker_pool *workers_start(size_t count, ration_engine *engine, monitor *watching,
                           worker_front *fronts, size_t front_count, char **error);

/* Stops accepting, waits a bounded time for the requests in flight, and frees everything. */
void workers_stop(worker_pool *pool);

#endif
