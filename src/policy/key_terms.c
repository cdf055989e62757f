#include "policy/key_terms.h"

#include "util/quantity/calendar.h"

char *rn_parse_limit_of(const rn_rule *rule, ration_text text, rn_rate *rate)
{
    char *problem = rn_parse_limit(text, rule->algorithm, rate);
    if (problem || rate->unlimited)
        return problem;
    if (rate->count == 0) {
        rate->period_us = rule->period_us;
        rate->calendar_unit = rule->calendar_unit;
    }
    if (rn_is_bucket(rule->algorithm) ||
        (rate->period_us == rule->period_us && rate->calendar_unit == rule->calendar_unit))
        return NULL;
    g_autofree char *period = rn_period_text(rule);
    return g_strdup_printf(
        "%s has another period than the rule, whose counter it shares; write it as N/%s",
        rn_quote(text).text, period);
}

char *rn_parse_anchor(const rn_rule *rule, ration_text text, int64_t *anchor_us)
{
    if (rn_calendar_read_time(rn_own_terms(rule)->limit.calendar, text, anchor_us))
        return NULL;
    return g_strdup_printf("%s is not a time; write it like 2027-01-31, 2027-01-31T09:00:00Z or "
                           "as Unix seconds",
                           rn_quote(text).text);
}

char *rn_parse_weight(ration_text text, uint64_t *weight)
{
    g_autofree char *problem = rn_parse_count(text, weight);
    if (!problem && *weight >= 1 && *weight <= RN_MAX_WEIGHT)
        return NULL;
    return g_strdup_printf("%s is not a weight; write a whole number from 1 to %d",
                           rn_quote(text).text, RN_MAX_WEIGHT);
}

static bool names_period(ration_text text)
{
    return memchr(text.data, '/', text.size) || g_strstr_len(text.data, (gssize)text.size, "per") ||
           g_ascii_isalpha(text.data[0]);
}

static char *read_limit(const rn_rule *rule, ration_text text, rn_key_terms *terms)
{
    terms->has_limit = true;
    return names_period(text) ? rn_parse_limit_of(rule, text, &terms->rate)
                              : rn_parse_count(text, &terms->rate.count);
}

static char *read_burst(const rn_rule *rule G_GNUC_UNUSED, ration_text text, rn_key_terms *terms)
{
    char *problem = rn_parse_count(text, &terms->burst);
    if (problem || terms->burst)
        return problem;
    return g_strdup("a burst of 0 would let nothing through; write 1 for no bursts");
}

static char *read_anchor(const rn_rule *rule, ration_text text, rn_key_terms *terms)
{
    terms->has_anchor = true;
    return rn_parse_anchor(rule, text, &terms->anchor_us);
}

static char *read_weight(const rn_rule *rule G_GNUC_UNUSED, ration_text text, rn_key_terms *terms)
{
    return rn_parse_weight(text, &terms->weight);
}

typedef struct source {
    const char *name;
    char *(*read)(const rn_rule *rule, ration_text text, rn_key_terms *terms);
    size_t offset; /* of its attribute in a rule */
} source;

static const source sources[] = {
    {"limit", read_limit, offsetof(rn_rule, limit_from)},
    {"burst", read_burst, offsetof(rn_rule, burst_from)},
    {"anchor", read_anchor, offsetof(rn_rule, anchor_from)},
};

static const source weights = {"weight", .read = read_weight};

static const rn_attribute *attribute_of(const rn_rule *rule, const source *from)
{
    return *(const rn_attribute *const *)((const char *)rule + from->offset);
}

static char *read_source(const rn_rule *rule, const source *from, const rn_attribute *attribute,
                         ration_text text, rn_key_terms *terms)
{
    text = rn_text_trim(text);
    char *problem = text.size ? from->read(rule, text, terms) : NULL;
    if (!problem)
        return NULL;
    bool is_hidden = attribute->secret || attribute->lookup;
    char *sentence = g_strdup_printf("the rule %s takes its %s from the attribute %s, but %s",
                                     rn_quote(ration_text_of(rule->name)).text, from->name,
                                     rn_quote(attribute->name).text,
                                     is_hidden ? "that holds something else" : problem);
    g_free(problem);
    return sentence;
}

static bool read_value(const rn_rule *rule, const source *from, const rn_attribute *attribute,
                       rn_values *values, rn_key_terms *terms, char *error)
{
    if (!attribute)
        return true;
    g_autofree char *problem =
        read_source(rule, from, attribute, rn_values_get(values, attribute)->text, terms);
    return !problem || rn_refuse(error, "%s", problem);
}

bool rn_key_terms_read(const rn_rule *rule, rn_values *values, rn_key_terms *terms,
                       char error[RN_ERROR_SIZE])
{
    *terms = (rn_key_terms){0};
    for (const source *from = sources; from < sources + G_N_ELEMENTS(sources); from++) {
        if (!read_value(rule, from, attribute_of(rule, from), values, terms, error))
            return false;
    }
    return true;
}

bool rn_weight_read(const rn_rule *rule, const rn_tier *tier, rn_values *values, uint64_t *weight,
                    char error[RN_ERROR_SIZE])
{
    rn_key_terms terms = {.weight = tier->weight.fixed ? tier->weight.amount : 1};
    bool is_read = read_value(rule, &weights, tier->weight.attribute, values, &terms, error);
    *weight = terms.weight;
    return is_read;
}

static char *check_in_rule(const rn_rule *rule, const rn_attribute *attribute, ration_text value)
{
    char *problem = NULL;
    for (size_t i = 0; !problem && i < G_N_ELEMENTS(sources); i++) {
        if (attribute_of(rule, &sources[i]) == attribute)
            problem = read_source(rule, &sources[i], attribute, value, &(rn_key_terms){0});
    }
    for (size_t i = 0; rule->fair_by && !problem && i < rule->tier_count; i++) {
        if (rule->tiers[i].weight.attribute == attribute)
            return read_source(rule, &weights, attribute, value, &(rn_key_terms){0});
    }
    return problem;
}

char *rn_check_value(const ration_policy *policy, const rn_attribute *attribute, ration_text value)
{
    char *problem = NULL;
    for (size_t i = 0; !problem && i < policy->rule_count; i++)
        problem = check_in_rule(&policy->rules[i], attribute, value);
    return problem;
}
