#include "policy/key_terms.h"
#include "policy/reader.h"
#include "util/quantity/quantity.h"

enum {
    MATCH,
    LIMIT,
    BURST,
    COST,
    SOFT,
    WEIGHT,
    FIELD_COUNT
};

static const rn_field fields[FIELD_COUNT] = {
    [MATCH] = {.name = "match"}, [LIMIT] = {.name = "limit"}, [BURST] = {.name = "burst"},
    [COST] = {.name = "cost"},   [SOFT] = {.name = "soft"},   [WEIGHT] = {.name = "weight"},
};

static bool has_period(const rn_rule *rule)
{
    return rule->period_us > 0;
}

/* The first limit to have a period gives the rule its own, and a window's later ones must keep it.
 */
static void settle_period(rn_reader *reader, const rn_node *limit, rn_rate rate, rn_rule *rule)
{
    if (!has_period(rule)) {
        rule->period_us = rate.period_us;
        rule->calendar_unit = rate.calendar_unit;
    } else if (!rn_is_bucket(rule->algorithm) &&
               (rate.period_us != rule->period_us || rate.calendar_unit != rule->calendar_unit)) {
        char *period = rn_period_text(rule);
        rn_mistake(reader->mistakes, limit->place,
                   "%s has another period than the rule, whose counter it shares; write it as "
                   "N/%s, or make it a rule of its own",
                   rn_quote(limit->text).text, period);
        g_free(period);
    }
}

static void read_limit(rn_reader *reader, const rn_node *node, rn_rule *rule, rn_tier *tier)
{
    rn_rate rate;
    if (!rn_node_expect(node, RN_NODE_SCALAR, "limit", reader->mistakes) ||
        !rn_mistake_if(reader->mistakes, node->place,
                       rn_parse_limit(node->text, rule->algorithm, &rate)))
        rate = (rn_rate){.count = 1}; /* leads to no further mistake */
    tier->unlimited = rate.unlimited;
    tier->limit.count = rate.count;
    tier->limit.burst = rate.count;
    /* A tier that denies everything does so in any period. */
    bool is_own = tier == &rule->tiers[rule->tier_count - 1];
    tier->limit.period = rate.count > 0 && rn_is_bucket(rule->algorithm) ? rate.period_us : 0;
    if (rate.period_us > 0 && (rate.count > 0 || is_own))
        settle_period(reader, node, rate, rule);
}

static void read_burst(rn_reader *reader, const rn_pair *pair, rn_tier *tier)
{
    const rn_node *node = &pair->value;
    if (tier->limit.count == 0)
        rn_mistake(reader->mistakes, pair->key.place,
                   "%s takes no burst; remove the burst, or give a limit above 0",
                   tier->unlimited ? "unlimited" : "a limit of 0");
    else if (rn_node_expect(node, RN_NODE_SCALAR, "burst", reader->mistakes) &&
             rn_mistake_if(reader->mistakes, node->place,
                           rn_parse_count(node->text, &tier->limit.burst)) &&
             tier->limit.burst == 0)
        rn_mistake(reader->mistakes, node->place,
                   "a burst of 0 would let nothing through; write 1 for no bursts, or limit: 0/s "
                   "to deny everything");
}

static void read_cost(rn_reader *reader, const rn_node *node, rn_cost *cost)
{
    if (!rn_node_expect(node, RN_NODE_SCALAR, "cost", reader->mistakes))
        return;
    *cost = (rn_cost){.fixed = strspn(node->text.data, G_CSET_DIGITS "+-.") > 0};
    if (cost->fixed)
        rn_mistake_if(reader->mistakes, node->place, rn_parse_count(node->text, &cost->amount));
    else
        cost->attribute = rn_read_attribute_name(reader, node);
}

static void read_weight(rn_reader *reader, const rn_pair *pair, const rn_rule *rule,
                        rn_cost *weight)
{
    const rn_node *node = &pair->value;
    if (!rule->fair_by)
        rn_mistake(reader->mistakes, pair->key.place,
                   "weight goes with fair_by; remove it, or add one, like fair_by: tenant");
    if (!rn_node_expect(node, RN_NODE_SCALAR, "weight", reader->mistakes))
        return;
    *weight = (rn_cost){.fixed = strspn(node->text.data, G_CSET_DIGITS "+-.") > 0};
    if (!weight->fixed) {
        weight->attribute = rn_read_source(reader, pair);
        ration_text usual = weight->attribute ? weight->attribute->default_value : (ration_text){0};
        if (usual.size)
            rn_mistake_if(reader->mistakes, node->place, rn_parse_weight(usual, &(uint64_t){0}));
        return;
    }
    rn_mistake_if(reader->mistakes, node->place, rn_parse_weight(node->text, &weight->amount));
}

/* `tier` comes filled in with what it inherits. */
static void read_terms(rn_reader *reader, rn_terms terms, rn_rule *rule, rn_tier *tier)
{
    if (terms.limit)
        read_limit(reader, &terms.limit->value, rule, tier);
    if (terms.burst)
        read_burst(reader, terms.burst, tier);
    if (terms.cost && rn_algorithm_of(rule->algorithm)->counts_values)
        rn_mistake(reader->mistakes, terms.cost->key.place,
                   "distinct counts values, whatever they cost; remove the cost");
    else if (terms.cost)
        read_cost(reader, &terms.cost->value, &tier->cost);
    if (terms.weight)
        read_weight(reader, terms.weight, rule, &tier->weight);
    if (terms.soft)
        rn_node_bool(&terms.soft->value, "soft", &tier->soft, reader->mistakes);
}

static void read_tier(rn_reader *reader, const rn_node *map, rn_rule *rule, rn_tier *tier)
{
    const rn_pair *found[FIELD_COUNT];
    if (!rn_node_fields(map, "a tier", fields, FIELD_COUNT, found, reader->mistakes))
        return;
    if (!found[MATCH])
        rn_mistake(reader->mistakes, map->place,
                   "the tier has no match; add one, like match: {plan: pro}");
    else
        tier->match = rn_read_condition(reader, &found[MATCH]->value, "match");
    if (!tier->match)
        tier->match = rn_policy_allocate(reader->policy, 1, sizeof *tier->match);
    if (!found[LIMIT] && !found[BURST] && !found[COST] && !found[SOFT] && !found[WEIGHT])
        rn_mistake(reader->mistakes, map->place,
                   "the tier changes nothing; add a limit, a burst or a cost");
    if (found[BURST] && !rn_check_algorithm(reader, found[BURST], rn_is_bucket, rule->algorithm))
        found[BURST] = NULL;

    tier->sets_limit = found[LIMIT] != NULL;
    tier->sets_burst = found[BURST] != NULL;
    read_terms(reader,
               (rn_terms){found[LIMIT], found[BURST], found[COST], found[SOFT], found[WEIGHT]},
               rule, tier);
    if (tier->unlimited && found[COST])
        rn_mistake(reader->mistakes, found[COST]->key.place,
                   "an unlimited tier counts no cost; remove the cost, or give the tier a limit");
}

typedef struct tier_list {
    rn_reader *reader;
    rn_rule *rule;
} tier_list;

static void read_listed_tier(void *context, const rn_node *map, size_t index)
{
    const tier_list *list = context;
    rn_tier *tier = &list->rule->tiers[index];
    *tier = *rn_own_terms(list->rule);
    read_tier(list->reader, map, list->rule, tier);
}

bool rn_read_tiers(rn_reader *reader, rn_terms own, const rn_pair *tiers, rn_limit shared,
                   rn_rule *rule)
{
    size_t written = 0;
    if (tiers && rn_node_expect(&tiers->value, RN_NODE_LIST, "tiers", reader->mistakes))
        written = tiers->value.count;
    rule->tier_count = written + 1;
    rule->tiers = rn_policy_allocate(reader->policy, rule->tier_count, sizeof *rule->tiers);

    rn_tier *last = &rule->tiers[written];
    last->limit = shared;
    last->limit.count = 1; /* so that a missing limit leads to no further mistake */
    last->cost = (rn_cost){.fixed = rule->of != NULL, .amount = rule->of != NULL};
    read_terms(reader, own, rule, last);
    if (written)
        rn_list_each(&tiers->value, read_listed_tier, &(tier_list){reader, rule});

    bool is_known = has_period(rule);
    /* Where every limit is unlimited or a tier's 0, any period will do. */
    if (!is_known && rn_has_period(rule->algorithm))
        rule->period_us = RN_SECOND_US;
    for (size_t i = 0; i < rule->tier_count; i++) {
        rn_limit *limit = &rule->tiers[i].limit;
        rn_limit_set_period(limit, rule, limit->period ? limit->period : rule->period_us);
        if (rule->of)
            limit->hold_for = limit->period;
    }
    return is_known;
}
