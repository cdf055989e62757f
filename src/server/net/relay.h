/* Does a connection's TLS, whose state cannot leave the process, while another process serves it
 * in the clear. */
#ifndef RATION_SERVER_NET_RELAY_H
#define RATION_SERVER_NET_RELAY_H

#include "util/io/tls.h"

#include <uv.h>

typedef struct net_relay net_relay;

/* Takes over both sockets and `tls`. `sealed` has been read from the client and not yet decrypted.
 * The relay frees itself once both sides have ended, and is in `relays` until then. */
void net_relay_start(uv_loop_t *loop, GQueue *relays, int client_fd, rn_tls *tls,
                     const GString *sealed, int server_fd);

/* Passes on no more input, so that the server answers what it has and hangs up. */
void net_relay_drain(net_relay *relay);

#endif
