#include "policy/patterns.h"
#include "policy/reader.h"

/* The lone "*" and "" say only whether the attribute is there, and so give nothing away. */
static char *as_shown(rn_reader *reader, const rn_attribute *attribute, ration_text pattern)
{
    if (!attribute->secret || pattern.size == 0 || rn_text_is(pattern, "*"))
        return rn_policy_keep(reader->policy, pattern);
    ration_text prefix = rn_secret_prefix(pattern);
    return rn_policy_own(reader->policy, g_strdup_printf("%.*s...", (int)prefix.size, prefix.data),
                         g_free);
}

static void read_clause(rn_reader *reader, const rn_pair *pair, rn_clause *clause)
{
    clause->attribute = rn_read_attribute_name(reader, &pair->key);
    if (!clause->attribute)
        return;
    size_t count;
    const rn_node *items = rn_node_items(&pair->value, &count);
    rn_patterns *patterns = rn_policy_own(
        reader->policy, rn_policy_allocate(reader->policy, 1, sizeof *patterns), rn_patterns_clear);
    clause->written = rn_policy_allocate(reader->policy, count + 1, sizeof *clause->written);
    for (size_t i = 0; i < count; i++) {
        if (rn_node_is_null(&items[i])) {
            rn_mistake(reader->mistakes, items[i].place,
                       "the pattern has no value; write \"\" to match a missing attribute, and "
                       "put null or ~ in quotes to match that text");
            continue;
        }
        if (!rn_node_expect(&items[i], RN_NODE_SCALAR, "a pattern", reader->mistakes) ||
            !rn_check_size(reader, &items[i], "a pattern"))
            continue;
        clause->written[i] = as_shown(reader, clause->attribute, items[i].text);
        const char *problem = rn_patterns_add(patterns, clause->attribute, items[i].text,
                                              &reader->scratch, reader->policy);
        if (problem)
            rn_mistake(reader->mistakes, items[i].place, "%s %s",
                       rn_quote(ration_text_of(clause->written[i])).text, problem);
    }
    rn_patterns_seal(patterns);
    clause->patterns = patterns;
}

rn_condition *rn_read_condition(rn_reader *reader, const rn_node *map, const char *what)
{
    if (!rn_node_expect(map, RN_NODE_MAP, what, reader->mistakes) || map->count == 0)
        return NULL;
    if (map->count > RATION_MAX_ATTRIBUTES) {
        rn_mistake(reader->mistakes, map->place, "%s has %zu attributes; the most is %d", what,
                   map->count, RATION_MAX_ATTRIBUTES);
        return NULL;
    }
    rn_condition *condition = rn_policy_allocate(reader->policy, 1, sizeof *condition);
    condition->clauses = rn_policy_allocate(reader->policy, map->count, sizeof(rn_clause));
    condition->clause_count = map->count;
    for (size_t i = 0; i < map->count; i++)
        read_clause(reader, &map->pairs[i], &condition->clauses[i]);
    return condition;
}
