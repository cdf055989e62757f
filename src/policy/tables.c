#include "policy/tables.h"

#define LONGEST_TABLE_NAME 64

ration_policy *rn_policy_bind(ration_policy *policy, rn_row_source *rows)
{
    /* All but `holders`, which other threads may be changing. */
    size_t start = offsetof(ration_policy, rules);
    ration_policy *bound = g_new(ration_policy, 1);
    memcpy((char *)bound + start, (char *)policy + start, sizeof *policy - start);
    atomic_init(&bound->holders, 1);
    bound->unbound = rn_policy_hold(policy->unbound ? policy->unbound : policy);
    bound->rows = rows;
    return bound;
}

const rn_table_use *rn_policy_find_table(const ration_policy *policy, const char *name)
{
    for (guint i = 0; policy && policy->tables && i < policy->tables->len; i++) {
        const rn_table_use *table = policy->tables->pdata[i];
        if (strcmp(table->name, name) == 0)
            return table;
    }
    return NULL;
}

bool rn_is_table_name(ration_text name)
{
    for (size_t i = 0; i < name.size; i++) {
        if (!g_ascii_isalnum(name.data[i]) && name.data[i] != '-' && name.data[i] != '_')
            return false;
    }
    return name.size > 0 && name.size <= LONGEST_TABLE_NAME;
}

bool rn_are_normalised_alike(const rn_attribute *a, const rn_attribute *b)
{
    return a->kind == b->kind && a->fold == b->fold;
}

bool rn_is_from_table(const rn_attribute *attribute)
{
    while (attribute && !attribute->column)
        attribute = attribute->by;
    return attribute != NULL;
}

static bool condition_needs_tables(const rn_condition *condition)
{
    for (size_t i = 0; condition && i < condition->clause_count; i++) {
        if (rn_is_from_table(condition->clauses[i].attribute))
            return true;
    }
    return false;
}

bool rn_rule_needs_tables(const rn_rule *rule)
{
    bool needs = condition_needs_tables(rule->match) || condition_needs_tables(rule->except) ||
                 rn_is_from_table(rule->limit_from) || rn_is_from_table(rule->burst_from) ||
                 rn_is_from_table(rule->anchor_from);
    for (size_t i = 0; i < rule->key_count && !needs; i++)
        needs = rn_is_from_table(rule->key[i]);
    for (const rn_tier *tier = rule->tiers; tier <= rn_own_terms(rule) && !needs; tier++)
        needs = condition_needs_tables(tier->match) || rn_is_from_table(tier->cost.attribute);
    return needs;
}

bool rn_holds_a_cost(const ration_policy *policy, const rn_attribute *attribute)
{
    for (const rn_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++) {
        for (const rn_tier *tier = rule->tiers; tier <= rn_own_terms(rule); tier++) {
            if (tier->cost.attribute == attribute)
                return true;
        }
    }
    return false;
}
