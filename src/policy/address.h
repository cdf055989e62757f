/* IP addresses as bits, and sets of networks. */
#ifndef RATION_POLICY_ADDRESS_H
#define RATION_POLICY_ADDRESS_H

#include "util/text/text.h"

#include <netinet/in.h>

/* The first byte of an address. Neither occurs in UTF-8. */
#define RN_IPV4 0xfe
#define RN_IPV6 0xff

/* The family, then 4 or 16 bytes, then zeros. */
typedef struct rn_address {
    uint8_t bytes[17];
} rn_address;

typedef struct rn_network {
    rn_address first;
    rn_address last;
} rn_network;

/* Drops a port, brackets and a zone, and reads IPv4-mapped as IPv4. False if it is no address. */
bool rn_address_parse(ration_text text, rn_address *address);

/* Turns a NAT64 (64:ff9b::/96) or 6to4 address into the IPv4 address inside. False for any other.
 */
bool rn_address_unwrap(rn_address *address);

/* An address or a CIDR. If it is neither, RN_NO_NETWORK says so, after a quotation of it. */
#define RN_NO_NETWORK                                                                              \
    "is no address or network; write it like 203.0.113.7, 10.0.0.0/8 or 2001:db8::/32"
bool rn_network_parse(ration_text text, rn_network *network);

/* Clears all but the first `prefix` bits. */
void rn_address_mask(rn_address *address, unsigned prefix);

/* The family and the bytes that it uses. */
static inline ration_text rn_address_bytes(const rn_address *address)
{
    return (ration_text){(const char *)address->bytes, address->bytes[0] == RN_IPV4 ? 5 : 17};
}

/* Sorts and joins an array of rn_network, which rn_networks_contain needs to have been done. */
void rn_networks_seal(GArray *networks);
bool rn_networks_contain(const GArray *networks, const rn_address *address);

typedef struct rn_address_room {
    char text[INET6_ADDRSTRLEN + sizeof "/128"];
} rn_address_room;

ration_text rn_address_write(const rn_address *address, rn_address_room *room);

/* One text for all that the attribute `ip` would count together: an IPv4 address or an IPv6 /64.
 * It is `ip` itself, or lies in `room`. */
ration_text rn_address_key(ration_text ip, rn_address_room *room);

#endif
