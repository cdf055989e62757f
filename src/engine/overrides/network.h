/* The ids of overrides for a network, which hold for every key whose `ip` lies in it.
 *
 * Such an id says by itself what a decision has to look for, so it is stored, exported and removed
 * as any other is. Its scope is the rule's with some bits flipped, so Ration 1.0 takes it for an
 * override of a rule that has changed. Its digest is "net", the slot of the prefix, and 12 bytes of
 * a hash of the network and of the key's other values. */
#ifndef RATION_ENGINE_OVERRIDES_NETWORK_H
#define RATION_ENGINE_OVERRIDES_NETWORK_H

#include "engine/overrides/override.h"
#include "policy/address.h"

/* One for each length of prefix: those of IPv4, and then those of IPv6. */
#define RN_IPV4_SLOTS 33
#define RN_PREFIX_SLOTS (RN_IPV4_SLOTS + 129)

/* In place of all the other values of a key. */
#define RN_ANY_VALUE "*"

static inline unsigned rn_prefix_slot(const rn_address *address, unsigned prefix)
{
    return address->bytes[0] == RN_IPV4 ? prefix : RN_IPV4_SLOTS + prefix;
}

/* Each of a rule's scope and that of its networks gives the other. */
static inline uint64_t rn_network_scope(uint64_t scope)
{
    return scope ^ UINT64_C(0x5555555555555555);
}

/* False if the id lacks the form of a network's. One key's id in 26 million has it by chance. */
bool rn_network_slot_of(const rn_override_id *id, unsigned *slot);

/* The place of `ip` in the rule's key, or `key_count`. */
size_t rn_address_place(const rn_rule *rule);

/* How many bits of such an address the rule's keys hold. The rule must count by `ip`. */
unsigned rn_key_prefix(const rn_rule *rule, const rn_address *address);

/* Whether the rule's keys hold enough of an address to tell if it lies in the id's network. */
bool rn_network_suits(const rn_rule *rule, const rn_override_id *id);

/* False if the key has no `ip`, or one that is no address. */
bool rn_key_address(const rn_rule *rule, ration_text key, rn_address *address);

/* Of the key's values but `ip`. It is zero if there are none, and zero stands for RN_ANY_VALUE. */
rn_digest rn_other_values(const rn_rule *rule, ration_text key);

/* For the network of that prefix which holds the address. `scope` is the rule's. */
rn_override_id rn_network_id(uint64_t scope, const rn_digest *others, rn_address address,
                             unsigned prefix);

#endif
