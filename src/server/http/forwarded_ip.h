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

/* The rightmost item of X-Forwarded-For that is no trusted proxy, or the leftmost if all are.
 * Empty if there is none. */
ration_text forwarded_client(const ration_policy *policy, const http_message *message);

/* One text for all that the attribute `ip` would count together: an IPv4 address or an IPv6 /64. */
ration_text forwarded_key(ration_text ip, ip_room *room);

#endif
