#include "engine/overrides/reach.h"

#include "policy/key_text.h"
#include "policy/patterns.h"

#define BY_ID "use the key id that denials and explain give"

/* For which requests with the key a clause holds. */
typedef enum extent {
    NONE,
    SOME,
    ALL
} extent;

char *rn_reach_of_blank(ration_text name, ration_text value)
{
    if (value.size && rn_text_trim(value).size)
        return NULL;
    return g_strdup_printf("%s is blank, which does not stand for every value; give one, or for "
                           "the requests that lack it " BY_ID,
                           rn_quote(name).text);
}

static char *reach_of_part(const rn_attribute *attribute, ration_text value, bool has_address)
{
    if (attribute->by && value.size == 0)
        return g_strdup_printf("%s is blank, or the policy finds none for that %s; give it, or for "
                               "all the requests that have none " BY_ID,
                               rn_quote(attribute->name).text, rn_quote(attribute->by->name).text);
    if (attribute->kind == RN_ATTRIBUTE_IP && value.size && !has_address)
        return g_strdup_printf("%s " RN_NO_NETWORK,
                               attribute->secret ? "the ip" : rn_quote(value).text);
    if (attribute->secret && rn_is_mask(value))
        return g_strdup_printf("%s is the mask of a secret; give the whole value, or " BY_ID,
                               rn_quote(attribute->name).text);
    if (rn_text_is(value, RN_ANY_VALUE))
        return g_strdup_printf("%s may be " RN_ANY_VALUE " only beside an ip that is written as a "
                               "network, like 203.0.113.0/24 or 203.0.113.7/32",
                               rn_quote(attribute->name).text);
    return rn_reach_of_blank(attribute->name, value);
}

char *rn_reach_of_key(const rn_rule *rule, ration_text key)
{
    bool has_address = rn_key_address(rule, key, &(rn_address){{0}});
    char *cause = NULL;
    for (size_t i = 0; !cause && i < rule->key_count; i++)
        cause = reach_of_part(rule->key[i], rn_key_take_part(rule, i, &key), has_address);
    return cause;
}

static bool is_before(const rn_address *a, const rn_address *b)
{
    return memcmp(a, b, sizeof *a) < 0;
}

/* Whether the patterns could fit an IPv4 address by the NAT64 or 6to4 address that it came in. */
static bool may_fit_carrier(const rn_patterns *patterns)
{
    static const rn_address starts[] = {{{RN_IPV6, 0x00, 0x64, 0xff, 0x9b}},
                                        {{RN_IPV6, 0x20, 0x02}}};
    const GArray *networks = patterns->networks;
    for (guint i = 0; networks && i < networks->len; i++) {
        rn_address first = g_array_index(networks, rn_network, i).first;
        if (rn_address_unwrap(&first))
            return true;
    }
    return patterns->globs || (networks && (rn_networks_contain(networks, &starts[0]) ||
                                            rn_networks_contain(networks, &starts[1])));
}

static extent extent_of_addresses(const rn_patterns *patterns, const rn_network *addresses)
{
    rn_value first = {rn_address_bytes(&addresses->first), .is_address = true,
                      .address = addresses->first};
    extent found = addresses->first.bytes[0] == RN_IPV4 && may_fit_carrier(patterns) ? SOME : NONE;
    if (!is_before(&addresses->first, &addresses->last))
        return rn_patterns_fit(patterns, &first, first.text) ? ALL : found;
    if (patterns->globs || rn_exact_count(patterns))
        found = SOME;
    for (guint i = 0; patterns->networks && i < patterns->networks->len; i++) {
        const rn_network *each = &g_array_index(patterns->networks, rn_network, i);
        if (is_before(&each->last, &addresses->first) || is_before(&addresses->last, &each->first))
            continue;
        bool sticks_out =
            is_before(&addresses->first, &each->first) || is_before(&each->last, &addresses->last);
        found = MAX(found, sticks_out ? SOME : ALL);
    }
    return found;
}

static extent extent_of_text(const rn_clause *clause, ration_text text)
{
    rn_value value = {0};
    rn_value_set(&value, clause->attribute, text);
    bool fits = rn_patterns_fit(clause->patterns, &value, rn_reading(&value, 0));
    rn_value_clear(&value);
    return fits ? ALL : NONE;
}

/* A path may have other readings than the one in the key. */
static extent extent_of_clause(const rn_clause *clause, const rn_rule *rule, const ration_text *key,
                               const rn_network *addresses)
{
    rn_attribute_kind kind = clause->attribute->kind;
    if (kind == RN_ATTRIBUTE_IP && addresses)
        return extent_of_addresses(clause->patterns, addresses);
    if (!key || kind == RN_ATTRIBUTE_IP || kind == RN_ATTRIBUTE_PATH)
        return SOME;
    ration_text rest = *key;
    for (size_t i = 0; i < rule->key_count; i++) {
        ration_text part = rn_key_take_part(rule, i, &rest);
        if (rule->key[i] == clause->attribute)
            return extent_of_text(clause, part);
    }
    return SOME;
}

static extent extent_of(const rn_condition *condition, const rn_rule *rule, const ration_text *key,
                        const rn_network *addresses)
{
    extent least = ALL;
    for (size_t i = 0; i < condition->clause_count; i++) {
        extent each = extent_of_clause(&condition->clauses[i], rule, key, addresses);
        least = MIN(least, each);
    }
    return least;
}

char *rn_reach_of_rule(const rn_rule *rule, const ration_text *key, const rn_network *addresses)
{
    const char *field = NULL;
    if (rule->match && extent_of(rule->match, rule, key, addresses) == NONE)
        field = "match";
    else if (rule->except && extent_of(rule->except, rule, key, addresses) == ALL)
        field = "except";
    return field ? g_strdup_printf("the rule \"%s\" never applies to that key, because of its %s; "
                                   "choose a rule that does",
                                   rule->name, field)
                 : NULL;
}
