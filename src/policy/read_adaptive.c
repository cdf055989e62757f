#include "policy/reader.h"
#include "util/quantity/quantity.h"

enum {
    MIN_LIMIT,
    TARGET_LATENCY,
    FIELD_COUNT
};

static const rn_field fields[FIELD_COUNT] = {
    [MIN_LIMIT] = {.name = "min"},
    [TARGET_LATENCY] = {.name = "target_latency"},
};

static void read_min(rn_reader *reader, const rn_node *node, rn_rule *rule)
{
    rn_rate rate;
    if (!rn_node_expect(node, RN_NODE_SCALAR, "min", reader->mistakes) ||
        !rn_mistake_if(reader->mistakes, node->place,
                       rn_parse_limit(node->text, rule->algorithm, &rate)))
        return;
    const rn_tier *own = rn_own_terms(rule);
    g_autofree char *limit = rn_limit_text(rule, own);
    if (own->unlimited)
        rn_mistake(reader->mistakes, node->place,
                   "an adaptive rule moves between min and its limit; give it a limit");
    else if (rate.count > 0 &&
             (rate.period_us != rule->period_us || rate.calendar_unit != rule->calendar_unit))
        rn_mistake(reader->mistakes, node->place,
                   "%s has another period than the limit, %s; write both in the same one",
                   rn_quote(node->text).text, limit);
    else if (rate.count == 0 || rate.count > own->limit.count)
        rn_mistake(reader->mistakes, node->place,
                   "min must be above 0, so that reports keep coming, and at most the limit, %s",
                   limit);
    rule->adaptive.min_count = rate.count;
}

static void read_target(rn_reader *reader, const rn_node *node, int64_t *target_us)
{
    if (rn_node_expect(node, RN_NODE_SCALAR, "target_latency", reader->mistakes) &&
        rn_mistake_if(reader->mistakes, node->place, rn_parse_duration(node->text, target_us)) &&
        *target_us == 0)
        rn_mistake(reader->mistakes, node->place,
                   "no request is as fast as 0; write a time, like 200ms");
}

void rn_read_adaptive(rn_reader *reader, const rn_node *map, rn_rule *rule)
{
    const rn_pair *found[FIELD_COUNT];
    if (!rn_node_fields(map, "adaptive", fields, FIELD_COUNT, found, reader->mistakes))
        return;
    if (!found[MIN_LIMIT] || !found[TARGET_LATENCY])
        rn_mistake(reader->mistakes, map->place,
                   "adaptive needs both min and target_latency; write it like "
                   "{min: 10/s, target_latency: 200ms}");
    if (found[MIN_LIMIT])
        read_min(reader, &found[MIN_LIMIT]->value, rule);
    if (found[TARGET_LATENCY])
        read_target(reader, &found[TARGET_LATENCY]->value, &rule->adaptive.target_us);
}
