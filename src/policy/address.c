#include "policy/address.h"

#include <arpa/inet.h>

#define MAPPED_PREFIX 96

static bool parse_number(ration_text text, unsigned most, unsigned *number)
{
    *number = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (!g_ascii_isdigit(text.data[i]))
            return false;
        *number = *number * 10 + (unsigned)(text.data[i] - '0');
        if (*number > most)
            return false;
    }
    return text.size > 0;
}

static bool is_port_or_nothing(ration_text text)
{
    unsigned port;
    return text.size == 0 ||
           (text.data[0] == ':' && parse_number(rn_text_after(text, 1), UINT16_MAX, &port));
}

static bool parse_bare(ration_text text, int family, rn_address *address)
{
    char terminated[INET6_ADDRSTRLEN];
    if (text.size >= sizeof terminated || memchr(text.data, '\0', text.size))
        return false;
    memcpy(terminated, text.data, text.size);
    terminated[text.size] = '\0';
    struct in6_addr bits = IN6ADDR_ANY_INIT;
    if (inet_pton(family, terminated, &bits) != 1)
        return false;
    if (family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&bits)) {
        *address = (rn_address){{RN_IPV4}};
        memcpy(address->bytes + 1, bits.s6_addr + MAPPED_PREFIX / 8, 4);
    } else {
        address->bytes[0] = family == AF_INET ? RN_IPV4 : RN_IPV6;
        memcpy(address->bytes + 1, &bits, sizeof bits);
    }
    return true;
}

bool rn_address_parse(ration_text text, rn_address *address)
{
    text = rn_text_trim(text);
    if (text.size == 0)
        return false;
    if (text.data[0] == '[') {
        ration_text inside = rn_text_before(rn_text_after(text, 1), ']');
        if (inside.size + 2 > text.size ||
            !is_port_or_nothing(rn_text_after(text, inside.size + 2)))
            return false;
        text = inside;
    }
    ration_text host = rn_text_before(text, ':');
    if (is_port_or_nothing(rn_text_after(text, host.size)))
        return parse_bare(host, AF_INET, address);
    /* A client's zone must not swallow the rest of a list. */
    return !memchr(text.data, ',', text.size) &&
           parse_bare(rn_text_before(text, '%'), AF_INET6, address);
}

bool rn_address_unwrap(rn_address *address)
{
    static const struct {
        uint8_t start[1 + 12];
        size_t size;
    } carriers[] = {{{RN_IPV6, 0x00, 0x64, 0xff, 0x9b}, 1 + 12}, {{RN_IPV6, 0x20, 0x02}, 1 + 2}};
    for (size_t i = 0; address->bytes[0] == RN_IPV6 && i < G_N_ELEMENTS(carriers); i++) {
        if (memcmp(address->bytes, carriers[i].start, carriers[i].size) != 0)
            continue;
        rn_address inside = {{RN_IPV4}};
        memcpy(inside.bytes + 1, address->bytes + carriers[i].size, 4);
        *address = inside;
        return true;
    }
    return false;
}

/* Of the byte at `index`, counted from 1, the bits that lie past the prefix. */
static uint8_t host_bits(size_t index, unsigned prefix)
{
    size_t before = (index - 1) * 8;
    return (uint8_t)(prefix <= before ? 0xff : 0xff >> MIN(prefix - before, 8));
}

void rn_address_mask(rn_address *address, unsigned prefix)
{
    for (size_t i = 1 + prefix / 8; i < sizeof address->bytes; i++)
        address->bytes[i] &= (uint8_t)~host_bits(i, prefix);
}

bool rn_network_parse(ration_text text, rn_network *network)
{
    text = rn_text_trim(text);
    ration_text host = rn_text_before(text, '/');
    if (!rn_address_parse(host, &network->first))
        return false;
    size_t size = rn_address_bytes(&network->first).size;
    unsigned prefix = (unsigned)(size - 1) * 8;
    if (host.size < text.size) {
        bool is_mapped = network->first.bytes[0] == RN_IPV4 && memchr(host.data, ':', host.size);
        unsigned skipped = is_mapped ? MAPPED_PREFIX : 0;
        if (!parse_number(rn_text_after(text, host.size + 1), skipped + prefix, &prefix) ||
            prefix < skipped)
            return false;
        prefix -= skipped;
    }
    rn_address_mask(&network->first, prefix);
    network->last = network->first;
    for (size_t i = 1; i < size; i++)
        network->last.bytes[i] |= host_bits(i, prefix);
    return true;
}

/* Also orders networks, by their first address. */
static int compare_addresses(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(rn_address));
}

void rn_networks_seal(GArray *networks)
{
    g_array_sort(networks, compare_addresses);
    rn_network *items = (rn_network *)networks->data;
    guint kept = 0;
    for (guint i = 0; i < networks->len; i++) {
        if (kept == 0 || compare_addresses(&items[i].first, &items[kept - 1].last) > 0)
            items[kept++] = items[i];
        else if (compare_addresses(&items[i].last, &items[kept - 1].last) > 0)
            items[kept - 1].last = items[i].last;
    }
    g_array_set_size(networks, kept);
}

static int compare_with_network(const void *address, const void *item)
{
    const rn_network *network = item;
    if (compare_addresses(address, &network->first) < 0)
        return -1;
    return compare_addresses(address, &network->last) > 0;
}

bool rn_networks_contain(const GArray *networks, const rn_address *address)
{
    return networks->len > 0 && bsearch(address, networks->data, networks->len, sizeof(rn_network),
                                        compare_with_network);
}

ration_text rn_address_write(const rn_address *address, rn_address_room *room)
{
    int family = address->bytes[0] == RN_IPV4 ? AF_INET : AF_INET6;
    return ration_text_of(inet_ntop(family, address->bytes + 1, room->text, sizeof room->text));
}

ration_text rn_address_key(ration_text ip, rn_address_room *room)
{
    /* With no port and no brackets, an IPv4 address has one spelling. */
    rn_address address;
    bool is_plain = !memchr(ip.data, ':', ip.size) && !memchr(ip.data, '[', ip.size);
    if (is_plain || !rn_address_parse(ip, &address))
        return ip;
    if (address.bytes[0] == RN_IPV4 || rn_address_unwrap(&address))
        return rn_address_write(&address, room);
    rn_address_mask(&address, 64);
    rn_address_write(&address, room);
    g_strlcat(room->text, "/64", sizeof room->text);
    return ration_text_of(room->text);
}
