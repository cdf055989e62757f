#include "policy/key_terms.h"
#include "policy/reader.h"

static const rn_attribute *read_source(rn_reader *reader, const rn_pair *pair)
{
    const rn_attribute *attribute = pair ? rn_read_attribute_name(reader, &pair->value) : NULL;
    if (attribute && (attribute->header || attribute->query || attribute->cookie ||
                      (attribute->kind != RN_ATTRIBUTE_TEXT && !attribute->by)))
        rn_mistake(reader->mistakes, pair->value.place,
                   "a client sets %s, and so would choose its own terms; take %s from a table, a "
                   "lookup or an attribute that your program sends",
                   rn_quote(attribute->name).text, pair->key.text.data);
    return attribute;
}

static void check_default(rn_reader *reader, const rn_pair *pair, const rn_attribute *attribute)
{
    if (attribute)
        rn_mistake_if(reader->mistakes, pair->value.place,
                      rn_check_value(reader->policy, attribute, attribute->default_value));
}

static void read_anchor(rn_reader *reader, const rn_pair *pair, rn_rule *rule)
{
    const rn_node *node = &pair->value;
    if (!rn_node_expect(node, RN_NODE_SCALAR, "anchor", reader->mistakes))
        return;
    int64_t anchor_us = 0;
    bool is_fixed = g_ascii_isdigit(node->text.data[0]);
    if (is_fixed)
        rn_mistake_if(reader->mistakes, node->place, rn_parse_anchor(rule, node->text, &anchor_us));
    else
        rule->anchor_from = read_source(reader, pair);
    for (size_t i = 0; i < rule->tier_count; i++) {
        rn_limit *limit = &rule->tiers[i].limit;
        limit->anchor_varies = true;
        limit->has_anchor = is_fixed;
        limit->anchor = anchor_us;
    }
}

void rn_read_plan(rn_reader *reader, rn_plan_fields found, rn_rule *rule)
{
    rule->limit_from = read_source(reader, found.limit_from);
    rule->burst_from = read_source(reader, found.burst_from);
    if (found.anchor)
        read_anchor(reader, found.anchor, rule);
    check_default(reader, found.limit_from, rule->limit_from);
    check_default(reader, found.burst_from, rule->burst_from);
    check_default(reader, found.anchor, rule->anchor_from);
}
