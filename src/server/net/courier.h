/* A thread that sends connections to the process that serves next, and relays those with TLS. It
 * needs no engine, so it may outlast one. */
#ifndef RATION_SERVER_NET_COURIER_H
#define RATION_SERVER_NET_COURIER_H

#include "server/net/transfer.h"

typedef struct net_courier net_courier;

/* `channel` must outlast it. NULL, with `error` set to a libuv code, if the system refuses. */
net_courier *net_courier_new(int channel, int *error);

/* For any thread. It takes over the transfer. */
void net_courier_send(net_courier *courier, net_transfer *transfer);

/* The rest is for the owning thread. */

/* Nothing more will be sent, so the thread ends with its last relay. */
void net_courier_finish(net_courier *courier);
bool net_courier_has_ended(net_courier *courier);

/* Finishes, drains the relays and waits for them. */
void net_courier_free(net_courier *courier);

#endif
