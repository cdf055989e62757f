#include "policy/patterns.h"
#include "policy/reader.h"

/* A list remembers this many of its patterns at most, so that one which comes again is kept once.
 */
#define MOST_REMEMBERED 16384

typedef struct remembered {
    ration_text pattern;
    char *shown;
} remembered;

/* The lone "*" and "" say only whether the attribute is there, and so give nothing away. */
static char *as_shown(rn_reader *reader, const rn_attribute *attribute, ration_text pattern)
{
    if (!attribute->secret || pattern.size == 0 || rn_text_is(pattern, "*"))
        return rn_policy_keep(reader->policy, pattern);
    rn_mask mask = rn_mask_of(pattern);
    g_autofree char *cut =
        g_strdup_printf("%.*s...%s", (int)mask.start.size, mask.start.data, mask.digest);
    return rn_policy_keep(reader->policy, ration_text_of(cut));
}

/* Returns the pattern as it is shown, or NULL. */
static char *read_pattern(rn_reader *reader, const rn_node *item, const rn_attribute *attribute,
                          rn_patterns *patterns, remembered *earlier)
{
    if (earlier->shown && rn_text_equal(earlier->pattern, item->text))
        return earlier->shown;
    char *shown = as_shown(reader, attribute, item->text);
    bool is_whole = rn_text_is(item->text, shown);
    const char *problem =
        rn_patterns_add(patterns, attribute, is_whole ? ration_text_of(shown) : item->text,
                        is_whole, &reader->scratch, reader->policy);
    if (problem)
        rn_mistake(reader->mistakes, item->place, "%s %s", rn_quote(ration_text_of(shown)).text,
                   problem);
    else
        *earlier = (remembered){item->text, shown};
    return shown;
}

static void read_clause(rn_reader *reader, const rn_pair *pair, rn_clause *clause)
{
    rn_attribute *attribute = rn_read_attribute_name(reader, &pair->key);
    if (!attribute)
        return;
    attribute->matches_any_case = attribute->by && !attribute->fold;
    clause->attribute = attribute;
    rn_walk walk = pair->value.kind == RN_NODE_LIST ? rn_node_walk(&pair->value)
                                                    : (rn_walk){.left = 1, .next = &pair->value};
    rn_patterns *patterns = rn_policy_allocate(reader->policy, 1, sizeof *patterns);
    clause->written = rn_policy_allocate(reader->policy, walk.left + 1, sizeof *clause->written);
    size_t memory_size = MIN(walk.left + 1, MOST_REMEMBERED);
    remembered *memory = g_new0(remembered, memory_size);
    rn_node item;
    for (char **written = clause->written; rn_walk_next(&walk, &item); written++) {
        if (rn_node_is_null(&item))
            rn_mistake(reader->mistakes, item.place,
                       "the pattern has no value; write \"\" to match a missing attribute, and "
                       "put null or ~ in quotes to match that text");
        else if (rn_node_expect(&item, RN_NODE_SCALAR, "a pattern", reader->mistakes) &&
                 rn_check_size(reader, &item, "a pattern"))
            *written = read_pattern(reader, &item, clause->attribute, patterns,
                                    &memory[rn_text_hash(item.text) % memory_size]);
    }
    g_free(memory);
    rn_patterns_seal(patterns, reader->policy);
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
        read_clause(reader, &rn_map_pairs(map)[i], &condition->clauses[i]);
    return condition;
}
