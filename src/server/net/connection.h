/* Carries bytes between one socket and one session, in bounded memory and time. */
#ifndef RATION_SERVER_NET_CONNECTION_H
#define RATION_SERVER_NET_CONNECTION_H

#include "server/net/loop.h"
#include "server/net/session.h"
#include "server/net/transfer.h"

#define NET_WRITE_TIMEOUT_MS 30000 /* for a client to take a reply */
#define NET_LINGER_TIMEOUT_MS 5000 /* for a client to hang up after the last reply */

/* How much of unfinished requests one loop's connections may hold, small ones aside. */
#define NET_PARTIAL_BUDGET (64 * 1024 * 1024)
#define NET_SMALL_REQUEST_SIZE 4096

/* How much they may hold for clients that do not read: replies, and the input behind those. */
#define NET_UNSENT_BUDGET (64 * 1024 * 1024)

/* A protocol as one loop serves it. */
typedef struct net_service {
    net_loop *loop;
    const net_protocol *protocol;
    void *context;     /* for the protocol's `open` */
    uint32_t listener; /* names the service to another process */
} net_service;

typedef struct net_connection net_connection;

/* Gives a connected socket to the service's loop. `caller` is the loop of the calling thread. */
void net_connection_open(const net_service *service, int fd, bool is_unix, const net_loop *caller);

/* The same for one from another process. It takes over the transfer. */
void net_connection_adopt(const net_service *service, net_transfer *transfer,
                          const net_loop *caller);

/* For the loop. A connection stays in its list until a later turn, even when these close it. */
void net_connection_expire(net_connection *connection, uint64_t now_ms);
void net_connection_drop_if_behind(net_connection *connection);
void net_connection_drain(net_connection *connection);
bool net_connection_send_away(net_connection *connection); /* true once it is gone or can move */
void net_connection_hand_over(net_connection *connection);
void net_connection_close(net_connection *connection);

#endif
