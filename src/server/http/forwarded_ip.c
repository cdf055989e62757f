#include "server/http/forwarded_ip.h"

#include "policy/hops.h"

#include <arpa/inet.h>

#define MAPPED_IPV4_OFFSET 12
#define IPV6_KEY_PREFIX 64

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

static ration_text write_address(const rn_address *address, ip_room *room)
{
    int family = address->bytes[0] == RN_IPV4 ? AF_INET : AF_INET6;
    return ration_text_of(inet_ntop(family, address->bytes + 1, room->text, sizeof room->text));
}

bool forwarded_trusts(const ration_policy *policy, const struct sockaddr *peer)
{
    if (peer->sa_family == AF_UNIX)
        return true;
    rn_address address = address_of(peer);
    return rn_networks_contain(policy->trusted_proxies, &address);
}

ration_text forwarded_peer(const struct sockaddr *peer, ip_room *room)
{
    if (peer->sa_family == AF_UNIX)
        return ration_text_of("");
    rn_address address = address_of(peer);
    return write_address(&address, room);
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

ration_text forwarded_key(ration_text ip, ip_room *room)
{
    /* With no port and no brackets, an IPv4 address has one spelling. */
    rn_address address;
    bool is_plain = !memchr(ip.data, ':', ip.size) && !memchr(ip.data, '[', ip.size);
    if (is_plain || !rn_address_parse(ip, &address))
        return ip;
    if (address.bytes[0] == RN_IPV4 || rn_address_unwrap(&address))
        return write_address(&address, room);
    rn_address_mask(&address, IPV6_KEY_PREFIX);
    write_address(&address, room);
    g_strlcat(room->text, "/" G_STRINGIFY(IPV6_KEY_PREFIX), sizeof room->text);
    return ration_text_of(room->text);
}
