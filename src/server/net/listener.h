/* Accepts connections, and gives each to the loop that has the fewest. */
#ifndef RATION_SERVER_NET_LISTENER_H
#define RATION_SERVER_NET_LISTENER_H

#include "server/net/address.h"
#include "server/net/connection.h"

typedef struct net_listener_options {
    net_socket *socket;          /* the listener takes it over */
    const net_service *services; /* one for each loop; they must outlast the listener */
    size_t service_count;
    size_t max_connections; /* on all these loops; one more is closed at once */
    void (*warn)(const char *format, ...) G_GNUC_PRINTF(1, 2);
} net_listener_options;

typedef struct net_listener net_listener;

/* The listener lives on the first service's loop, and only that loop's thread may use it. */
net_listener *net_listener_new(const net_listener_options *options);

/* Accepts the connections that are waiting, and then no more. The loop frees the listener. */
void net_listener_close(net_listener *listener);

/* The same, but they go on waiting, for another listener on the same socket. */
void net_listener_leave(net_listener *listener);

#endif
