/* Listening sockets, from addresses as people write them. */
#ifndef RATION_SERVER_NET_ADDRESS_H
#define RATION_SERVER_NET_ADDRESS_H

#include <stdbool.h>
#include <sys/socket.h>

#define NET_UNIX_PREFIX "unix:"

typedef struct net_socket {
    int fd;
    char *address;    /* as bound: numeric, and with the real port */
    char *host;       /* as written, without brackets; NULL for a Unix socket */
    char *path;       /* NULL unless it is a Unix socket */
    bool is_loopback; /* only this machine can connect; true for a Unix socket */
    bool owns_file;
} net_socket;

/* Listens on HOST:PORT, [IPV6]:PORT or unix:PATH. A socket file that nothing listens on is
 * replaced. NULL on failure, with a sentence in `error` for the caller to g_free. */
net_socket *net_socket_listen(const char *address, char **error);

/* Another descriptor for the socket, which owns no file. NULL sets errno. */
net_socket *net_socket_copy(const net_socket *listening);

/* Removes a Unix socket's file if it owns that. The last copy to go stops listening. */
void net_socket_free(net_socket *listening);

bool net_is_loopback(const struct sockaddr *address);

#endif
