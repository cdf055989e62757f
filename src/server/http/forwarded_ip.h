/* Who the end user is, behind trusted proxies. */
#ifndef RATION_SERVER_HTTP_FORWARDED_IP_H
#define RATION_SERVER_HTTP_FORWARDED_IP_H

#include "policy/address.h"
#include "policy/policy.h"
#include "server/http/message.h"

/* Whoever can open a Unix socket is trusted. */
bool forwarded_trusts(const ration_policy *policy, const struct sockaddr *peer);

/* Empty for a Unix socket. */
ration_text forwarded_peer(const struct sockaddr *peer, rn_address_room *room);

/* rn_client_among all lines of X-Forwarded-For or Forwarded. */
ration_text forwarded_client(const ration_policy *policy, const http_message *message,
                             const char *header);

#endif
