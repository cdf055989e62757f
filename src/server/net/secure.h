/* Any protocol, spoken inside TLS. */
#ifndef RATION_SERVER_NET_SECURE_H
#define RATION_SERVER_NET_SECURE_H

#include "server/net/connection.h"
#include "util/io/tls.h"

/* Puts the service inside TLS, until net_service_unsecure, which is for when it has no connection
 * left. `tls` must last that long. */
void net_service_secure(net_service *service, const rn_tls_context *tls);
void net_service_unsecure(net_service *service);

#endif
