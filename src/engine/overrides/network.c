#include "engine/overrides/network.h"

#include "policy/key_text.h"

#include <sodium/crypto_generichash.h>
#include <sodium/crypto_shorthash_siphash24.h>

static const unsigned char mark[] = {'n', 'e', 't'};

bool rn_network_slot_of(const rn_override_id *id, unsigned *slot)
{
    *slot = id->key.bytes[sizeof mark];
    return memcmp(id->key.bytes, mark, sizeof mark) == 0 && *slot < RN_PREFIX_SLOTS;
}

size_t rn_address_place(const rn_rule *rule)
{
    size_t place = 0;
    while (place < rule->key_count && rule->key[place]->kind != RN_ATTRIBUTE_IP)
        place++;
    return place;
}

unsigned rn_key_prefix(const rn_rule *rule, const rn_address *address)
{
    return address->bytes[0] == RN_IPV4 ? 32 : rule->key[rn_address_place(rule)]->ipv6_prefix;
}

bool rn_network_suits(const rn_rule *rule, const rn_override_id *id)
{
    size_t place = rn_address_place(rule);
    unsigned slot;
    return place < rule->key_count && rn_network_slot_of(id, &slot) &&
           slot <= RN_IPV4_SLOTS + rule->key[place]->ipv6_prefix;
}

bool rn_key_address(const rn_rule *rule, ration_text key, rn_address *address)
{
    for (size_t i = 0; i < rule->key_count; i++) {
        ration_text part = rn_key_take_part(rule, i, &key);
        if (rule->key[i]->kind != RN_ATTRIBUTE_IP)
            continue;
        *address = (rn_address){{0}};
        memcpy(address->bytes, part.data, MIN(part.size, sizeof address->bytes));
        return (address->bytes[0] == RN_IPV4 || address->bytes[0] == RN_IPV6) &&
               part.size == rn_address_bytes(address).size;
    }
    return false;
}

rn_digest rn_other_values(const rn_rule *rule, ration_text key)
{
    rn_digest others = {{0}};
    if (rule->key_count < 2)
        return others;
    crypto_generichash_state hash;
    crypto_generichash_init(&hash, NULL, 0, sizeof others.bytes);
    for (size_t i = 0; i < rule->key_count; i++) {
        ration_text part = rn_key_take_part(rule, i, &key);
        if (rule->key[i]->kind != RN_ATTRIBUTE_IP)
            rn_hash_text(&hash, part);
    }
    crypto_generichash_final(&hash, others.bytes, sizeof others.bytes);
    return others;
}

/* A decision may try many prefixes, so each costs only a SipHash. */
rn_override_id rn_network_id(uint64_t scope, const rn_digest *others, rn_address address,
                             unsigned prefix)
{
    rn_override_id id = {.scope = rn_network_scope(scope)};
    rn_address_mask(&address, prefix);
    crypto_shorthash_siphashx24(id.key.bytes, address.bytes, sizeof address.bytes, others->bytes);
    memcpy(id.key.bytes, mark, sizeof mark);
    id.key.bytes[sizeof mark] = (unsigned char)rn_prefix_slot(&address, prefix);
    return id;
}
