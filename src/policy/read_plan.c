#include "policy/key_terms.h"
#include "policy/reader.h"

const rn_attribute *rn_read_source(rn_reader *reader, const rn_pair *pair)
{
    const rn_attribute *attribute = pair ? rn_read_attribute_name(reader, &pair->value) : NULL;
    if (attribute && (attribute->header || attribute->query || attribute->cookie ||
                      (rn_is_request_part(attribute) && !attribute->by)))
        rn_mistake(reader->mistakes, pair->value.place,
                   "a client sets %s, and so would choose its own terms; take %s from a table, a "
                   "lookup or an attribute that your program sends",
                   rn_quote(attribute->name).text, pair->key.text.data);
    return attribute;
}

static void check_default(rn_reader *reader, const rn_pair *pair, const rn_attribute *attribute)
{
    if (pair && attribute)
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
        rule->anchor_from = rn_read_source(reader, pair);
    for (size_t i = 0; i < rule->tier_count; i++) {
        rn_limit *limit = &rule->tiers[i].limit;
        limit->anchor_varies = true;
        limit->has_anchor = is_fixed;
        limit->anchor = anchor_us;
    }
}

static void read_history(rn_reader *reader, const rn_node *node, rn_rule *rule)
{
    uint64_t count;
    if (!rn_node_expect(node, RN_NODE_SCALAR, "history", reader->mistakes) ||
        !rn_mistake_if(reader->mistakes, node->place, rn_parse_count(node->text, &count)))
        return;
    if (count == 0 || count > RN_LONGEST_HISTORY ||
        (rn_wide)count * (uint64_t)rule->period_us > RN_LONGEST_WAIT_US / 2)
        rn_mistake(
            reader->mistakes, node->place,
            "history is how many past windows to keep, from 1 to %d and for at most 50 years",
            RN_LONGEST_HISTORY);
    else
        rule->history = (unsigned)count;
}

static void read_notify_at(rn_reader *reader, const rn_node *list, rn_rule *rule)
{
    size_t count = 0, kept = 0;
    const rn_node *items = rn_node_items(list, &count);
    if (count > RN_MOST_NOTICES) {
        rn_mistake(reader->mistakes, list->place, "notify_at has %zu shares; the most is %d", count,
                   RN_MOST_NOTICES);
        return;
    }
    for (const rn_node *item = items; item < items + count; item++) {
        uint32_t share;
        if (!rn_node_expect(item, RN_NODE_SCALAR, "a share", reader->mistakes) ||
            !rn_mistake_if(reader->mistakes, item->place, rn_parse_share(item->text, &share)))
            continue;
        size_t place = kept++;
        for (; place > 0 && rule->notify_at[place - 1] > share; place--)
            rule->notify_at[place] = rule->notify_at[place - 1];
        rule->notify_at[place] = share;
        if (place > 0 && rule->notify_at[place - 1] == share)
            rn_mistake(reader->mistakes, item->place, "%s is already in notify_at; list it once",
                       rn_quote(item->text).text);
    }
}

void rn_read_plan(rn_reader *reader, rn_plan_fields found, rn_rule *rule)
{
    rule->limit_from = rn_read_source(reader, found.limit_from);
    rule->burst_from = rn_read_source(reader, found.burst_from);
    if (found.anchor)
        read_anchor(reader, found.anchor, rule);
    if (found.history)
        read_history(reader, &found.history->value, rule);
    if (found.notify_at)
        read_notify_at(reader, &found.notify_at->value, rule);
    check_default(reader, found.limit_from, rule->limit_from);
    check_default(reader, found.burst_from, rule->burst_from);
    check_default(reader, found.anchor, rule->anchor_from);
}
