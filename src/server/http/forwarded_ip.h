/* Who the end user is, behind trusted proxies. */
#ifndef RATION_SERVER_HTTP_FORWARDED_IP_H
#define RATION_SERVER_HTTP_FORWARDED_IP_H

#include "policy/policy.h"
#include "server/http/message.h"

#include <netinet/in.h>

/* Holds the text that a function below returns, unless that is part of its input. */
typedef struct ip_room {
    char text[INET6_ADDRSTRLEN + sizeof "/64"];
} ip_room;

/* Whoever can open a Unix socket is trusted. */
bool forwarded_trusts(const ration_policy *policy, const struct sockaddr *peer);

/* Empty for a Unix socket. */
ration_text forwarded_peer(const struct sockaddr *peer, ip_room *room);

/* rn_client_among all lines of X-Forwarded-For or Forwarded. */
ration_text forwarded_client(const ration_policy *policy, const http_message *message,
                             const char *header);

/* One text for all that the attribute `ip` would count together: an IPv4 address or an IPv6 /64. */
ration_text forwarded_key(ration_text ip, ip_room *room);

#endif
