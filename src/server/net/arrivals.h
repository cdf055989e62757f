/* Takes in the connections that the couriers of earlier processes send. */
#ifndef RATION_SERVER_NET_ARRIVALS_H
#define RATION_SERVER_NET_ARRIVALS_H

#include "server/net/connection.h"

/* The service for a connection, or NULL if there is none. */
typedef const net_service *net_find_service_fn(void *context, const net_transfer *transfer);

typedef struct net_arrivals net_arrivals;

/* It lives on `loop`, and only that loop's thread may use it. `channel` must outlast it. */
net_arrivals *net_arrivals_new(net_loop *loop, int channel, net_find_service_fn *find,
                               void *context);

/* Those that are still in the channel stay there. The loop frees it. */
void net_arrivals_close(net_arrivals *arrivals);

#endif
