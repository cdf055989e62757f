/* The serving threads, each with its own loop and its own way to the engine. */
#ifndef RATION_SERVER_WORKERS_H
#define RATION_SERVER_WORKERS_H

#include "server/monitor/monitor.h"
#include "server/net/address.h"
#include "server/net/courier.h"
#include "server/request/decider.h"
#include "util/io/tls.h"

/* A listening socket and what is spoken on it. */
typedef struct worker_front {
    uint32_t id; /* the same in every process */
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

/* `watching` may be NULL. It and the fronts must outlast the pool, which takes each one's socket
 * when it serves, and leaves NULL in its place. NULL on failure, with a sentence in `error` for the
 * caller to g_free. */
worker_pool *workers_start(size_t count, ration_engine *engine, monitor *watching,
                           worker_front *fronts, size_t front_count, char **error);

/* Begins to accept connections, and to take in those that come by `channel`, unless that is -1. */
void workers_serve(worker_pool *pool, int channel);

/* Gives every connection that can move to the courier, at once or when it is owed no reply, and
 * sends the others away. Returns once the workers use the engine only to read their decisions. */
void workers_hand_over(worker_pool *pool, net_courier *courier);

bool workers_have_connections(const worker_pool *pool);

/* Stops accepting, and gives the requests in flight a bounded time. It does not wait for them. */
void workers_drain(worker_pool *pool);

/* Drains, waits, and frees everything. */
void workers_stop(worker_pool *pool);

#endif
