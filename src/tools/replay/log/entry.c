#include "tools/replay/log/entry.h"

#include "policy/hops.h"
#include "policy/path.h"
#include "server/request/pairs.h"

#define GRAIN 32

/* Empty if there is no such byte. */
static ration_text text_past(ration_text text, char byte)
{
    return rn_text_after(text, MIN(rn_text_before(text, byte).size + 1, text.size));
}

/* Envoy logs no peer, and one on a Unix socket has no address, which leaves `address` empty. */
static bool is_trusted(const vocabulary *words, ration_text peer, rn_address *address)
{
    if (rn_address_parse(peer, address))
        return rn_networks_contain(words->trusted_proxies, address);
    *address = (rn_address){0};
    return peer.size == 0 || rn_text_is(rn_text_before(peer, ':'), "unix");
}

/* As proxy auth finds it, if that is an address: what was taken for X-Forwarded-For may be another
 * field. Traefik, and many an Apache, log the whole of that header in the peer's place. */
static ration_text client_of(const vocabulary *words, const fields *found, sightings *seen)
{
    ration_text peer = fields_get(found, ROLE_PEER);
    ration_text hops = fields_get(found, ROLE_FORWARDED);
    const char *comma = memrchr(peer.data, ',', peer.size);
    if (comma) {
        hops = (ration_text){peer.data, (size_t)(comma - peer.data)};
        peer = rn_text_trim(rn_text_after(peer, hops.size + 1));
    }
    if (hops.size == 0)
        return peer;
    ration_text client = rn_client_among(hops, words->trusted_proxies, false);
    rn_address address, peer_address;
    if (!rn_address_parse(client, &address))
        return peer;
    if (is_trusted(words, peer, &peer_address))
        return client;
    /* Counted if believing the header would name another client. Envoy adds the peer to it. */
    seen->untrusted_count += memcmp(&address, &peer_address, sizeof address) != 0 &&
                             !rn_networks_contain(words->trusted_proxies, &address);
    return peer;
}

typedef struct request_line {
    ration_text method, host, target;
} request_line;

/* Proxies and HTTP/2 log a whole URL. */
static void split_url(request_line *parts)
{
    ration_text host = rn_path_take_host(&parts->target);
    if (!host.data)
        return;
    parts->host = host;
    if (parts->target.size == 0)
        parts->target = ration_text_of("/");
}

/* What has no space, such as a TLS greeting, has no method or path. A path may have spaces. */
static request_line split_request(const fields *found)
{
    ration_text line = fields_get(found, ROLE_REQUEST);
    request_line parts = {ration_text_of(""), ration_text_of(""), text_past(line, ' ')};
    if (parts.target.size)
        parts.method = rn_text_before(line, ' ');
    const char *version = g_strrstr_len(parts.target.data, (gssize)parts.target.size, " HTTP/");
    if (version)
        parts.target.size = (size_t)(version - parts.target.data);
    if (fields_get(found, ROLE_TARGET).size)
        parts.target = fields_get(found, ROLE_TARGET);
    split_url(&parts);
    return parts;
}

static ration_text kept(fields *found, ration_text value)
{
    return value.size ? (ration_text){fields_keep(found, value), value.size} : ration_text_of("");
}

static ration_text query_value(fields *found, const char *name)
{
    ration_text query = fields_get(found, ROLE_QUERY);
    if (query.size == 0)
        query = text_past(split_request(found).target, '?');
    return kept(found, pairs_find_parameter(query, name, found->scratch));
}

/* nginx logs $arg_NAME and $cookie_NAME as the client wrote them. */
static ration_text decode_pair(const rn_attribute *attribute, fields *found, ration_text written)
{
    return kept(found, attribute->query ? pairs_parameter_value(written, found->scratch)
                                        : pairs_cookie_value(written, found->scratch));
}

/* For an attribute that has no field of its own. */
static ration_text derive(const vocabulary *words, const rn_attribute *attribute, fields *found,
                          sightings *seen)
{
    if (attribute->query)
        return query_value(found, attribute->query);
    if (attribute->cookie)
        return kept(found, pairs_find_cookie(fields_get(found, ROLE_COOKIES), attribute->cookie,
                                             found->scratch));
    switch (attribute->kind) {
    case RN_ATTRIBUTE_IP:
        return client_of(words, found, seen);
    case RN_ATTRIBUTE_PATH:
        return rn_text_before(split_request(found).target, '?');
    case RN_ATTRIBUTE_METHOD:
        return split_request(found).method;
    case RN_ATTRIBUTE_HOST:
        return split_request(found).host;
    default:
        return ration_text_of("");
    }
}

/* Shrinks too, or every entry would in time be as large as the largest. */
static entry *with_room(entry *spare, size_t size)
{
    if (spare && spare->capacity >= size && spare->capacity <= 4 * size + GRAIN)
        return spare;
    size_t capacity = (size + GRAIN - 1) / GRAIN * GRAIN;
    spare = g_realloc(spare, sizeof(entry) + capacity);
    spare->capacity = (uint32_t)capacity;
    return spare;
}

entry *entry_pack(entry *spare, const vocabulary *words, fields *found, sightings *seen)
{
    size_t count = words->attributes->len;
    ration_text *values = found->values + ROLE_ATTRIBUTES;
    size_t total = 0;
    for (guint i = 0; i < words->mappings->len; i++)
        seen->has_mapping[i] |=
            found->ranks[g_array_index(words->mappings, mapping, i).role] != FIELD_MISSING;
    for (size_t i = 0; i < count; i++) {
        const rn_attribute *attribute = words->attributes->pdata[i];
        uint8_t rank = found->ranks[ROLE_ATTRIBUTES + i];
        if (rank == FIELD_MISSING)
            values[i] = derive(words, attribute, found, seen);
        else if (rank == FIELD_RANK_OF_PAIR && (attribute->query || attribute->cookie))
            values[i] = decode_pair(attribute, found, values[i]);
        seen->has_attribute[i] |= values[i].size > 0;
        total += sizeof(uint32_t) + values[i].size;
    }
    entry *made = with_room(spare, total);
    char *at = made->values;
    for (size_t i = 0; i < count; i++) {
        uint32_t size = (uint32_t)values[i].size;
        at = mempcpy(mempcpy(at, &size, sizeof size), values[i].data, size);
    }
    return made;
}

static ration_text value_at(const char *at)
{
    uint32_t size;
    memcpy(&size, at, sizeof size);
    return (ration_text){at + sizeof size, size};
}

size_t entry_unpack(const entry *request, const vocabulary *words, ration_attribute *attributes)
{
    size_t count = 0;
    const char *at = request->values;
    for (guint i = 0; i < words->attributes->len; i++) {
        const rn_attribute *attribute = words->attributes->pdata[i];
        ration_text value = value_at(at);
        if (value.size)
            attributes[count++] = (ration_attribute){attribute->name, value};
        at = value.data + value.size;
    }
    return count;
}

ration_text entry_ip(const entry *request)
{
    return value_at(request->values);
}
