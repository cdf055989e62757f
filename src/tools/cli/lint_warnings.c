#include "tools/cli/lint_warnings.h"

#include <inttypes.h>

/* Shares hold if one call of every tenant fits in half the burst, and it takes two to share. */
#define LEAST_CALLS_IN_BURST 4

G_GNUC_PRINTF(3, 4) static void warn(GPtrArray *list, const rn_rule *rule, const char *wording, ...)
{
    va_list arguments;
    va_start(arguments, wording);
    g_autofree char *text = g_strdup_vprintf(wording, arguments);
    va_end(arguments);
    g_ptr_array_add(list, g_strconcat(rule->name, ": ", text, NULL));
}

static bool counts(const rn_tier *tier)
{
    return !tier->unlimited && tier->limit.count > 0;
}

/* ---- Shares ---- */

static uint64_t least_cost(const rn_tier *tier)
{
    return tier->cost.fixed ? tier->cost.amount : 1;
}

static bool inherits_sizes(const rn_tier *tier, const rn_tier *own)
{
    return tier != own && tier->limit.burst == own->limit.burst &&
           least_cost(tier) == least_cost(own);
}

static void check_burst(GPtrArray *list, const rn_rule *rule, const rn_tier *tier)
{
    uint64_t enough = LEAST_CALLS_IN_BURST * least_cost(tier);
    if (!counts(tier) || tier->limit.burst >= enough || inherits_sizes(tier, rn_own_terms(rule)))
        return;
    g_autofree char *place =
        tier->match ? g_strdup_printf("in tier %td, ", tier - rule->tiers + 1) : g_strdup("");
    warn(list, rule,
         "%sa burst of %" PRIu64 " makes shares rough, as half of it must hold a call of every "
         "tenant; write at least %" PRIu64 " for two tenants, and %" PRIu64 " more for each other",
         place, tier->limit.burst, enough, enough / 2);
}

static void check_weights(GPtrArray *list, const rn_rule *rule)
{
    const rn_cost *own = &rn_own_terms(rule)->weight;
    for (size_t i = 0; i < rule->tier_count; i++) {
        if (!rule->tiers[i].weight.fixed || rule->tiers[i].weight.amount != own->amount)
            return;
    }
    if (own->amount > 1)
        warn(list, rule,
             "every tenant has weight %" PRIu64 ", so shares are equal; give some another in a "
             "tier, or remove weight",
             own->amount);
}

/* ---- An attribute that has one value for each key ---- */

static bool have_one_source(const rn_attribute *a, const rn_attribute *b)
{
    return (a->header && b->header && g_ascii_strcasecmp(a->header, b->header) == 0) ||
           (a->query && g_strcmp0(a->query, b->query) == 0) ||
           (a->cookie && g_strcmp0(a->cookie, b->cookie) == 0);
}

/* The name of the part of the key that settles the attribute's value. Empty if none does. */
static ration_text find_in_key(const rn_rule *rule, const rn_attribute *attribute)
{
    for (; attribute; attribute = attribute->by) {
        for (size_t i = 0; i < rule->key_count; i++) {
            if (rule->key[i] == attribute || have_one_source(rule->key[i], attribute))
                return rule->key[i]->name;
        }
    }
    return (ration_text){0};
}

/* A secret's pattern is cut, and may have lost a star. */
static bool is_pinned(const rn_condition *match, const rn_attribute *attribute)
{
    const char *wildcards = attribute->kind == RN_ATTRIBUTE_IP     ? "*/"
                            : attribute->kind == RN_ATTRIBUTE_PATH ? "*{<[:"
                                                                   : "*";
    for (size_t i = 0; match && !attribute->secret && i < match->clause_count; i++) {
        char **patterns = match->clauses[i].written;
        if (match->clauses[i].attribute == attribute)
            return patterns[0] && !patterns[1] && !strpbrk(patterns[0], wildcards);
    }
    return false;
}

static const rn_attribute *root_of(const rn_attribute *attribute)
{
    while (attribute->by)
        attribute = attribute->by;
    return attribute;
}

static bool has_proxy_source(const rn_attribute *attribute)
{
    const rn_attribute *root = root_of(attribute);
    return root->header || root->query || root->cookie;
}

static bool comes_by_proxy(const rn_attribute *attribute)
{
    return has_proxy_source(attribute) || rn_is_request_part(root_of(attribute));
}

/* Proxy auth gives all that its key and its match need, and the policy says where for some. */
static bool is_for_proxy_auth(const ration_policy *policy, const rn_rule *rule)
{
    bool is_all_there = true, names_source = false;
    for (size_t i = 0; i < rule->key_count; i++)
        is_all_there &= comes_by_proxy(rule->key[i]);
    for (size_t i = 0; rule->match && i < rule->match->clause_count; i++)
        is_all_there &= comes_by_proxy(rule->match->clauses[i].attribute);
    for (guint i = 0; i < policy->attributes->len && !names_source; i++)
        names_source = has_proxy_source(policy->attributes->pdata[i]);
    return is_all_there && names_source;
}

static bool reads_as_a_switch(const rn_attribute *attribute)
{
    static const char *const words[] = {"true", "false", "yes", "no", "on", "off", NULL};
    g_autofree char *name = g_ascii_strdown(attribute->name.data, -1);
    return g_strv_contains(words, name);
}

static void check_variety(GPtrArray *list, const ration_policy *policy, const rn_rule *rule)
{
    const rn_attribute *attribute = rule->of ? rule->of : rule->fair_by;
    if (!attribute)
        return;
    const char *field = rule->of ? "of" : "fair_by", *noun = rule->of ? "value" : "tenant";
    ration_text part = find_in_key(rule, attribute);
    if (reads_as_a_switch(attribute))
        warn(list, rule,
             "%s is taken for the name of an attribute; write the one that holds the %s",
             rn_quote(attribute->name).text, noun);
    else if (part.size)
        warn(list, rule,
             "%s follows from %s, which is in the key, so each key has one %s; change the key or "
             "%s",
             rn_quote(attribute->name).text, rn_quote(part).text, noun, field);
    else if (is_pinned(rule->match, attribute))
        warn(list, rule, "the match takes only one %s, so each key has one %s; change it or %s",
             rn_quote(attribute->name).text, noun, field);
    else if (!comes_by_proxy(attribute) && is_for_proxy_auth(policy, rule))
        warn(list, rule,
             "proxy auth cannot find %s, so all its requests are one %s; give that attribute a "
             "header, query or cookie",
             rn_quote(root_of(attribute)->name).text, noun);
}

/* ---- Blocks ---- */

static void check_growth(GPtrArray *list, const rn_rule *rule)
{
    const int64_t *lengths = rule->growth->lengths;
    for (unsigned i = 1; i < rule->growth->count; i++) {
        if (lengths[i] >= lengths[i - 1])
            continue;
        g_autofree char *earlier = rn_duration_text(lengths[i - 1]);
        g_autofree char *later = rn_duration_text(lengths[i]);
        warn(list, rule,
             "a block of %s follows one of %s, so a client that keeps on is let off sooner; put "
             "block_for in rising order",
             later, earlier);
        return;
    }
}

GPtrArray *lint_warnings(const ration_policy *policy)
{
    GPtrArray *list = g_ptr_array_new_with_free_func(g_free);
    for (const rn_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++) {
        for (size_t i = 0; rule->fair_by && rn_is_bucket(rule->algorithm) && i < rule->tier_count;
             i++)
            check_burst(list, rule, &rule->tiers[i]);
        if (rule->fair_by)
            check_weights(list, rule);
        check_variety(list, policy, rule);
        if (rule->growth)
            check_growth(list, rule);
    }
    return list;
}
