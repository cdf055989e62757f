#include "server/http/forwarded_ip.h"

#include "policy/hops.h"

#define MAPPED_IPV4_OFFSET 12

static rn_address address_of(const struct sockaddr *peer)
{
    rn_address address = {{RN_IPV4}};
    const struct in6_addr *v6 = &((const struct sockaddr_in6 *)peer)->sin6_addr;
    if (peer->sa_family == AF_INET) {
        memcpy(address.bytes + 1, &((const struct sockaddr_in *)peer)->sin_addr, sizeof(in_addr_t));
    } else if (IN6_IS_ADDR_V4MAPPED(v6)) {
        memcpy(address.bytes + 1, v6->s6_addr + MAPPED_IPV4_OFFSET, sizeof(in_addr_t));
    } else {
        address.bytes[0] = RN_IPV6;
        memcpy(address.bytes + 1, v6, sizeof *v6);
    }
    return address;
}

bool forwarded_trusts(const ration_policy *policy, const struct sockaddr *peer)
{
    if (peer->sa_family == AF_UNIX)
        return true;
    rn_address address = address_of(peer);
    return rn_networks_contain(policy->trusted_proxies, &address);
}

ration_text forwarded_peer(const struct sockaddr *peer, rn_address_room *room)
{
    if (peer->sa_family == AF_UNIX)
        return ration_text_of("");
    rn_address address = address_of(peer);
    return rn_address_write(&address, room);
}

ration_text forwarded_client(const ration_policy *policy, const http_message *message,
                             const char *header)
{
    bool is_rfc_7239 = g_ascii_strcasecmp(header, "Forwarded") == 0;
    ration_text client = {"", 0};
    ration_text name = ration_text_of(header);
    ration_text list;
    for (size_t cursor = 0; (list = http_message_next_header(message, name, &cursor)).data;) {
        ration_text found = rn_client_among(list, policy->trusted_proxies, is_rfc_7239);
        if (found.size && (!client.size || !rn_is_trusted_hop(found, policy->trusted_proxies)))
            client = found;
    }
    return client;
}
