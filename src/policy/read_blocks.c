#include "policy/reader.h"

#define DEFAULT_FORGIVE_AFTER_US (86400 * RN_SECOND_US)

static void read_lengths(rn_reader *reader, const rn_pair *pair, rn_growth *growth)
{
    size_t count = 0;
    const rn_node *items = rn_node_items(&pair->value, &count);
    if (count == 0 || count > RN_MOST_BLOCK_LENGTHS) {
        rn_mistake(reader->mistakes, pair->value.place,
                   "block_for has %zu lengths; write from 1 to %d, like [1min, 15min, 1d]", count,
                   RN_MOST_BLOCK_LENGTHS);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        int64_t *length = &growth->lengths[growth->count++];
        if (rn_read_duration(reader, &(rn_pair){pair->key, items[i]}, length) && *length == 0)
            rn_mistake(reader->mistakes, items[i].place,
                       "a block of no time is none; write a time, like 1min");
    }
}

void rn_read_blocks(rn_reader *reader, const rn_pair *lengths, const rn_pair *forgive_after,
                    rn_rule *rule)
{
    if (lengths && lengths->value.kind == RN_NODE_SCALAR &&
        strstr(lengths->value.text.data, ", ")) {
        rn_mistake(reader->mistakes, lengths->value.place,
                   "several lengths need brackets; write them like [1min, 15min, 1d]");
        return;
    }
    if (!lengths || lengths->value.kind != RN_NODE_LIST) {
        rn_read_duration(reader, lengths, &rule->block_for_us);
        if (forgive_after)
            rn_mistake(reader->mistakes, forgive_after->key.place,
                       "forgive_after goes with blocks that grow; remove it, or write a list, like "
                       "block_for: [1min, 15min, 1d]");
        return;
    }
    rn_growth *growth = rn_policy_allocate(reader->policy, 1, sizeof *growth);
    growth->forgive_after = DEFAULT_FORGIVE_AFTER_US;
    read_lengths(reader, lengths, growth);
    if (rn_read_duration(reader, forgive_after, &growth->forgive_after) && !growth->forgive_after)
        rn_mistake(reader->mistakes, forgive_after->value.place,
                   "blocks that are forgiven at once never grow; write a time, like 1d");
    rule->block_for_us = growth->lengths[0];
    rule->growth = growth->count > 1 ? growth : NULL;
}
