#include "tools/replay/clients.h"

#include "policy/address.h"

/* With this many, a log tells its clients apart even by their host names, or beside a busy proxy.
 */
#define MANY_CLIENTS 100

/* A client's key is its address as bytes, or else the log's text. */
static bool address_of(const key_tally *client, rn_address *address)
{
    *address = (rn_address){0};
    memcpy(address->bytes, client->bytes, MIN(client->size, sizeof address->bytes));
    return address->bytes[0] == RN_IPV4 || address->bytes[0] == RN_IPV6;
}

static bool comes_before(ration_text a, ration_text b)
{
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));
    return order ? order < 0 : a.size < b.size;
}

uint64_t clients_without_address(const simulation *run, ration_text *example)
{
    uint64_t count = 0, most = 0;
    *example = ration_text_of("");
    GHashTableIter clients;
    g_hash_table_iter_init(&clients, run->overall.keys);
    for (void *value; g_hash_table_iter_next(&clients, NULL, &value);) {
        const key_tally *client = value;
        if (address_of(client, &(rn_address){0}))
            continue;
        count += client->counts.requests;
        /* The table's order differs from run to run, so a tie goes by the text. */
        if (client->counts.requests > most ||
            (client->counts.requests == most && comes_before(key_tally_text(client), *example))) {
            most = client->counts.requests;
            *example = key_tally_text(client);
        }
    }
    return count;
}

/* An IPv6 client is a whole network, such as the ::/64 that holds ::1. */
static bool is_proxy(const vocabulary *words, const rn_address *client)
{
    const rn_attribute *ip = words->attributes->pdata[0];
    for (guint i = 0; client->bytes[0] == RN_IPV6 && i < words->trusted_proxies->len; i++) {
        rn_address network = g_array_index(words->trusted_proxies, rn_network, i).first;
        rn_address_mask(&network, ip->ipv6_prefix);
        if (memcmp(&network, client, sizeof network) == 0)
            return true;
    }
    return rn_networks_contain(words->trusted_proxies, client);
}

bool clients_are_proxies(const simulation *run)
{
    GHashTableIter clients;
    g_hash_table_iter_init(&clients, run->overall.keys);
    for (void *client; g_hash_table_iter_next(&clients, NULL, &client);) {
        rn_address address;
        if (!address_of(client, &address) || !is_proxy(run->words, &address))
            return false;
    }
    return g_hash_table_size(run->overall.keys) > 0;
}

static bool are_mostly_unknown(const simulation *run)
{
    uint64_t count = run->addressless_count;
    bool are_few = g_hash_table_size(run->overall.keys) < MANY_CLIENTS;
    GHashTableIter clients;
    g_hash_table_iter_init(&clients, run->overall.keys);
    for (void *value; are_few && g_hash_table_iter_next(&clients, NULL, &value);) {
        const key_tally *client = value;
        rn_address address;
        if (!address_of(client, &address) || is_proxy(run->words, &address))
            count += client->counts.requests;
    }
    return count > run->overall.counts.requests / 2 || clients_are_proxies(run);
}

const rn_attribute *clients_lacking_key(const rn_rule *rule, const simulation *run,
                                        const sightings *seen)
{
    for (size_t i = 0; i < rule->key_count; i++) {
        const rn_attribute *source = rule->key[i];
        while (source->by)
            source = source->by;
        guint index;
        if (g_ptr_array_find(run->words->attributes, (void *)source, &index) &&
            (!seen->has_attribute[index] ||
             (source->kind == RN_ATTRIBUTE_IP && are_mostly_unknown(run))))
            return source;
    }
    return NULL;
}
