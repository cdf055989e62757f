#include "policy/matching.h"

#include "core/base/arithmetic.h"
#include "policy/tables.h"

bool rn_readings_fit(const rn_clause *clause, const rn_value *value, size_t reading)
{
    if (reading < RN_ALL_READINGS)
        return rn_patterns_fit(clause->patterns, value, rn_reading(value, reading));
    bool settles = reading == RN_ANY_READING;
    for (size_t i = 0; i < value->reading_count; i++) {
        if (rn_patterns_fit(clause->patterns, value, rn_reading(value, i)) == settles)
            return settles;
    }
    return !settles;
}

RN_NEVER_INLINE const rn_tier *look_up_tier(const rn_rule *rule, rn_values *values, size_t reading,
                                            unsigned *most, rn_rule_set *candidates)
{
    const rn_tier *found = NULL;
    for (size_t first = 0; !found && first < rule->tier_count - 1; first += RATION_MAX_RULES) {
        rn_index_find(rule->tier_indexes[first / RATION_MAX_RULES], values, candidates);
        for (size_t index; rn_rule_set_take(candidates, &index);) {
            if (!found && rn_holds(rule->tiers[first + index].match, values, reading, most))
                found = &rule->tiers[first + index];
        }
    }
    return found ? found : rn_own_terms(rule);
}

static inline const rn_tier *first_tier(const rn_rule *rule, rn_values *values, size_t reading,
                                        unsigned *most, rn_rule_set **room)
{
    if (rule->tier_indexes)
        return look_up_tier(rule, values, reading, most, rn_rule_set_at(room));
    const rn_tier *tier = rule->tiers;
    while (tier->match && !rn_holds(tier->match, values, reading, most))
        tier++;
    return tier;
}

bool rn_is_stricter(const rn_tier *a, const rn_tier *b)
{
    if (a->unlimited || b->unlimited)
        return !a->unlimited;
    if (a->soft != b->soft)
        return b->soft;
    /* Count over cost, compared without dividing. A cost that is not fixed stands as 1. */
    unsigned __int128 a_share =
        (unsigned __int128)a->limit.count * (b->cost.fixed ? b->cost.amount : 1);
    unsigned __int128 b_share =
        (unsigned __int128)b->limit.count * (a->cost.fixed ? a->cost.amount : 1);
    if (a->limit.period != b->limit.period) {
        a_share = (a_share << 24) / (uint64_t)a->limit.period;
        b_share = (b_share << 24) / (uint64_t)b->limit.period;
    }
    return a_share != b_share ? a_share < b_share : a->limit.burst < b->limit.burst;
}

const rn_tier *rn_strictest_tier(const rn_rule *rule, rn_values *values, rn_rule_set **room)
{
    unsigned most = 0;
    const rn_tier *tier = first_tier(rule, values, 0, &most, room);
    for (size_t reading = 1; reading < most; reading++) {
        const rn_tier *other = first_tier(rule, values, reading, &most, room);
        tier = rn_is_stricter(other, tier) ? other : tier;
    }
    return tier;
}

void rn_find_rivals(const rn_rule *rule, rn_values *values, rn_rule_set **room,
                    const rn_tier *rivals[2])
{
    unsigned most = 0;
    rivals[0] = rivals[1] = first_tier(rule, values, 0, &most, room);
    for (size_t reading = 1; reading < most; reading++) {
        const rn_tier *other = first_tier(rule, values, reading, &most, room);
        size_t kind = other->sets_limit != rivals[0]->sets_limit;
        if (rivals[kind]->sets_limit != other->sets_limit || rn_is_stricter(other, rivals[kind]))
            rivals[kind] = other;
    }
}

static bool may_hold(const rn_condition *condition, rn_values *values, size_t reading,
                     bool if_unknown)
{
    for (size_t i = 0; i < condition->clause_count; i++) {
        const rn_clause *clause = &condition->clauses[i];
        if (rn_is_from_table(clause->attribute)
                ? !if_unknown
                : !rn_clause_holds(clause, rn_values_get(values, clause->attribute), reading))
            return false;
    }
    return true;
}

bool rn_may_apply(const rn_rule *rule, rn_values *values)
{
    return (!rule->match || may_hold(rule->match, values, RN_ANY_READING, true)) &&
           !(rule->except && may_hold(rule->except, values, RN_ALL_READINGS, false));
}
