#include "server/admin/override_warning.h"

#include "policy/address.h"
#include "policy/policy.h"
#include "policy/route.h"

static const char *warning_of_rule(const admin_call *call, const ration_override *override)
{
    ration_policy *policy = ration_engine_policy(call->admin->engine);
    const rn_rule *rule =
        override->is_direct ? NULL : rn_policy_find_rule(policy, ration_text_of(override->rule));
    const char *warning = NULL;
    if (override->kind != RATION_OVERRIDE_EXEMPT && (call->admin->shadow || (rule && rule->shadow)))
        warning = "The rule is a shadow, so it denies nobody.";
    else if (override->kind == RATION_OVERRIDE_LIMIT && override->is_network && rule &&
             rule->block_for_us)
        warning = "Keys in the network that are blocked stay so. Lift each one's block by its key.";
    ration_policy_free(policy);
    return warning;
}

static bool has_older_nodes(ration_engine *engine)
{
    ration_store_health health;
    for (size_t i = 0; ration_engine_store_health(engine, i, &health); i++) {
        if (health.has_older_nodes)
            return true;
    }
    return false;
}

/* Clients may really send such a text, as Envoy does for a masked address. */
static const char *warning_of_value(const ration_attribute *given, bool takes_networks)
{
    ration_text value = given->value;
    if (!value.size || (takes_networks && rn_text_is(given->name, "ip")))
        return NULL;
    if (memchr(value.data, '/', value.size) && rn_network_parse(value, &(rn_network){0}))
        return "Only a rule's ip takes a network. This holds for requests that send that very "
               "text, and not for the addresses in it.";
    if (memchr(value.data, '*', value.size) && !(takes_networks && value.size == 1))
        return "A key is no pattern. This holds only for requests that send that very text, with "
               "its *.";
    g_autoptr(GString) route = g_string_new(NULL);
    if (rn_text_is(given->name, "path") && !rn_route_compile(value, route) &&
        memchr(route->str, RN_PLACEHOLDER, route->len))
        return "A key is no pattern. This holds only for requests that send that very path.";
    return NULL;
}

/* Under --limit, the addresses of an IPv6 /64 have that network as their key. */
static bool is_key_of_addresses(const admin_call *call, ration_text value)
{
    ration_policy *policy = ration_engine_policy(call->admin->engine);
    bool is_from_limit = policy->is_from_limit;
    ration_policy_free(policy);
    rn_address_room room;
    ration_text first = rn_text_before(value, '/');
    return is_from_limit && first.size && first.size < value.size &&
           rn_text_equal(rn_address_key(first, &room), value);
}

const char *override_warning(const admin_call *call, const ration_override_key *key,
                             const ration_override *override)
{
    for (size_t i = 0; i < key->attribute_count; i++) {
        const char *warning = warning_of_value(&key->attributes[i], !override->is_direct);
        if (warning &&
            (override->is_direct || !is_key_of_addresses(call, key->attributes[i].value)))
            return warning;
    }
    if (override->is_network && has_older_nodes(call->admin->engine))
        return "A node of Ration 1.0 shares the store, and applies no override of a network.";
    return warning_of_rule(call, override);
}
