/* What a server listens on. It outlasts an engine, and an upgrade passes it on. */
#ifndef RATION_SERVER_PORTS_H
#define RATION_SERVER_PORTS_H

#include "server/net/address.h"
#include "server/options.h"
#include "util/io/tls.h"

typedef struct server_ports {
    net_socket *sockets[LISTENER_COUNT]; /* each may be NULL */
    rn_tls_context *tls[LISTENER_COUNT];

    /* One channel for all processes since the first upgrade, and -1 before. Whichever serves reads
     * the connections that earlier ones write. */
    int arrivals, departures;
} server_ports;

#define SERVER_PORTS_INIT                                                                          \
    {                                                                                              \
        .arrivals = -1, .departures = -1                                                           \
    }

/* Opens the sockets and reads the certificates that it lacks. False, with `error` to g_free. */
bool ports_open(server_ports *ports, const server_options *options, char **error);

/* Whether this process is the one to remove the files of Unix sockets. */
void ports_own_files(server_ports *ports, bool owns);

/* Clients are refused once the workers have closed their copies too. */
void ports_close_sockets(server_ports *ports);

/* Closes all but `departures`, once no worker serves. */
void ports_close(server_ports *ports);

#endif
