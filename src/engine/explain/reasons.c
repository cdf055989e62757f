#include "engine/explain/reasons.h"

#include "policy/key_text.h"
#include "policy/patterns.h"

#define MOST_PATTERNS_SHOWN 5

void rn_reasons_append_value(GString *out, const rn_attribute *attribute, ration_text value)
{
    rn_attribute whole = *attribute;
    whole.ipv6_prefix = 128;
    rn_value_append_text(out, &whole, value);
}

static void append_patterns(GString *out, char **written)
{
    guint count = g_strv_length(written);
    for (guint i = 0; i < MIN(count, MOST_PATTERNS_SHOWN); i++) {
        g_string_append(out, i ? " or " : "");
        if (*written[i])
            rn_value_append_text(out, &(rn_attribute){0}, ration_text_of(written[i]));
        else
            g_string_append(out, "\"\"");
    }
    if (count > MOST_PATTERNS_SHOWN)
        g_string_append_printf(out, " or %u more", count - MOST_PATTERNS_SHOWN);
}

/* The reading of the value that fits the clause, or NULL. A path may have several. */
static const ration_text *fitting_text(const rn_clause *clause, const rn_value *value)
{
    for (size_t i = 0; i < rn_reading_count(value); i++) {
        if (rn_patterns_fit(clause->patterns, value, rn_reading(value, i)))
            return i ? &value->readings->texts[i] : &value->text;
    }
    return NULL;
}

static void append_clause(GString *out, const rn_clause *clause, const rn_value *value)
{
    const ration_text *fitting = fitting_text(clause, value);
    rn_append_escaped(out, clause->attribute->name);
    if (value->text.size) {
        g_string_append(out, " is \"");
        rn_reasons_append_value(out, clause->attribute, fitting ? *fitting : value->text);
        g_string_append_c(out, '"');
    } else {
        g_string_append(out, " is missing");
    }
    g_string_append(out, fitting            ? ", which matches "
                         : value->text.size ? ", not "
                                            : ", and must match ");
    append_patterns(out, clause->written);
}

static bool holds(const rn_condition *condition, rn_values *values)
{
    for (size_t i = 0; i < condition->clause_count; i++) {
        const rn_clause *clause = &condition->clauses[i];
        if (!fitting_text(clause, rn_values_get(values, clause->attribute)))
            return false;
    }
    return true;
}

/* A sentence for each clause of a condition that holds, or else for each that fails. */
static void add_clauses(GPtrArray *list, const char *opening, const rn_condition *condition,
                        rn_values *values)
{
    bool all_hold = holds(condition, values);
    for (size_t i = 0; i < condition->clause_count; i++) {
        const rn_clause *clause = &condition->clauses[i];
        const rn_value *value = rn_values_get(values, clause->attribute);
        if (!all_hold && fitting_text(clause, value))
            continue;
        GString *sentence = g_string_new(opening);
        append_clause(sentence, clause, value);
        g_ptr_array_add(list, g_string_free(sentence, FALSE));
    }
}

static void add_tiers(GPtrArray *list, const rn_rule *rule, const rn_tier *chosen,
                      rn_values *values)
{
    for (const rn_tier *tier = rule->tiers; tier <= chosen && tier->match; tier++) {
        g_autofree char *opening =
            g_strdup_printf("%stier %td: ", tier == chosen ? "" : "not ", tier - rule->tiers + 1);
        if (tier != chosen && holds(tier->match, values))
            g_ptr_array_add(
                list,
                g_strdup_printf("%sthe path has \"..\", so the stricter terms hold", opening));
        else
            add_clauses(list, opening, tier->match, values);
    }
}

static void add_source(GPtrArray *list, const char *field, const rn_attribute *attribute,
                       rn_values *values)
{
    if (!attribute)
        return;
    ration_text value = rn_values_get(values, attribute)->text;
    GString *sentence = g_string_append(g_string_new(field), ": ");
    rn_append_escaped(sentence, attribute->name);
    g_string_append(sentence, value.size ? " is \"" : " is missing, so it sets nothing");
    if (value.size)
        rn_reasons_append_value(sentence, attribute, value);
    g_ptr_array_add(list, g_string_free(g_string_append(sentence, value.size ? "\"" : ""), FALSE));
}

static void add_terms(GPtrArray *list, const rn_rule *rule, const rn_tier *tier, rn_values *values)
{
    add_source(list, "limit_from", rule->limit_from, values);
    add_source(list, "burst_from", rule->burst_from, values);
    add_source(list, "anchor", rule->anchor_from, values);
    if (tier->soft)
        g_ptr_array_add(list, g_strdup("the limit is soft, so use past it is counted and allowed"));
}

static bool is_wanted(const rn_rule *rule, const ration_request *request)
{
    for (size_t i = 0; i < request->rule_count; i++) {
        if (rn_text_is(request->rules[i], rule->name))
            return true;
    }
    return request->rule_count == 0;
}

void rn_reasons_add(GPtrArray *list, const rn_rule *rule, const rn_tier *tier, rn_values *values)
{
    if (!is_wanted(rule, values->request)) {
        g_ptr_array_add(list, g_strdup("the request names other rules"));
        return;
    }
    bool matches = !rule->match || holds(rule->match, values);
    if (!tier && matches && rule->except) {
        add_clauses(list, "excepted: ", rule->except, values);
        return;
    }
    if (rule->match)
        add_clauses(list, "", rule->match, values);
    else if (!rule->except)
        g_ptr_array_add(list, g_strdup("the rule matches every request"));
    if (!tier)
        return;
    if (rule->except && holds(rule->except, values))
        g_ptr_array_add(list, g_strdup("not excepted: the path has \"..\", and only one "
                                       "reading of it is excepted"));
    else if (rule->except)
        add_clauses(list, "not excepted: ", rule->except, values);
    add_tiers(list, rule, tier, values);
    add_terms(list, rule, tier, values);
}
