/* Whether a rule applies to a request, and in which tier. A path that can be read in several ways
 * never gains by that: `match` needs any reading, `except` all, and the strictest tier holds. */
#ifndef RATION_POLICY_MATCHING_H
#define RATION_POLICY_MATCHING_H

#include "policy/index.h"
#include "policy/patterns.h"

/* In place of the number of a reading. */
#define RN_ANY_READING SIZE_MAX
#define RN_ALL_READINGS (SIZE_MAX - 1)

bool rn_readings_fit(const rn_clause *clause, const rn_value *value, size_t reading);

static inline bool rn_clause_holds(const rn_clause *clause, const rn_value *value, size_t reading)
{
    return G_UNLIKELY(value->reading_count) ? rn_readings_fit(clause, value, reading)
                                            : rn_patterns_fit(clause->patterns, value, value->text);
}

/* Raises `most` to the readings of the values that it meets. */
static inline bool rn_holds(const rn_condition *condition, rn_values *values, size_t reading,
                            unsigned *most)
{
    for (size_t i = 0; i < condition->clause_count; i++) {
        const rn_clause *clause = &condition->clauses[i];
        const rn_value *value = rn_values_get(values, clause->attribute);
        *most = MAX(*most, value->reading_count);
        if (!rn_clause_holds(clause, value, reading))
            return false;
    }
    return true;
}

/* For a rule that has written tiers. `room` starts as NULL, and is the caller's to g_free. */
const rn_tier *rn_strictest_tier(const rn_rule *rule, rn_values *values, rn_rule_set **room);

/* NULL if the rule does not apply. */
static inline const rn_tier *rn_find_tier(const rn_rule *rule, rn_values *values,
                                          rn_rule_set **room)
{
    unsigned most = 0;
    if ((rule->match && !rn_holds(rule->match, values, RN_ANY_READING, &most)) ||
        (rule->except && rn_holds(rule->except, values, RN_ALL_READINGS, &most)))
        return NULL;
    return rule->tiers->match ? rn_strictest_tier(rule, values, room) : rule->tiers;
}

/* The two that could be the strictest if the rule's own limit changed: of those that have a limit
 * of their own, and of the others. They are mostly the same, and else in the order of their
 * readings. */
void rn_find_rivals(const rn_rule *rule, rn_values *values, rn_rule_set **room,
                    const rn_tier *rivals[2]);

/* Whether any rows in the tables could make it apply. */
bool rn_may_apply(const rn_rule *rule, rn_values *values);

bool rn_is_stricter(const rn_tier *a, const rn_tier *b);

#endif
