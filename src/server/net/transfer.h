/* A connection on its way from one process to another. Later versions read what earlier ones send.
 */
#ifndef RATION_SERVER_NET_TRANSFER_H
#define RATION_SERVER_NET_TRANSFER_H

#include "server/net/session.h"

#include <netinet/in.h>

typedef struct net_transfer {
    int fd;
    uint32_t listener;        /* as in its net_service */
    struct sockaddr_in6 peer; /* or any smaller kind */
    bool is_relayed;          /* `fd` leads to the process that does its TLS */
    net_luggage luggage;
} net_transfer;

/* It has no socket yet. */
net_transfer *net_transfer_new(void);
void net_transfer_free(net_transfer *transfer);

/* As net_parcel_send and net_parcel_receive. The luggage's TLS stays behind. */
bool net_transfer_send(int channel, const net_transfer *transfer);
net_transfer *net_transfer_receive(int channel);

#endif
