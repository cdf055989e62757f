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

static const struct {
    const char *name;
    size_t offset;
    char *(*read)(const rn_rule *rule, ration_text text, rn_key_terms *terms);
} sources[] = {
    {"limit", offsetof(rn_rule, limit_from), read_limit},
    {"burst", offsetof(rn_rule, burst_from), read_burst},
    {"anchor", offsetof(rn_rule, anchor_from), read_anchor},
};

static const rn_attribute *attribute_of(const rn_rule *rule, size_t source)
{
    return *(const rn_attribute *const *)((const char *)rule + sources[source].offset);
}

static char *read_source(const rn_rule *rule, size_t source, ration_text text, rn_key_terms *terms)
{
    const rn_attribute *attribute = attribute_of(rule, source);
    text = rn_text_trim(text);
    char *problem = text.size ? sources[source].read(rule, text, terms) : NULL;
    if (!problem)
        return NULL;
    bool is_hidden = attribute->secret || attribute->lookup;
    char *sentence = g_strdup_printf("the rule %s takes its %s from the attribute %s, but %s",
                                     rn_quote(ration_text_of(rule->name)).text,
                                     sources[source].name, rn_quote(attribute->name).text,
                                     is_hidden ? "that holds something else" : problem);
    g_free(problem);
    return sentence;
}

bool rn_key_terms_read(const rn_rule *rule, rn_values *values, rn_key_terms *terms,
                       char error[RN_ERROR_SIZE])
{
    *terms = (rn_key_terms){0};
    for (size_t source = 0; source < G_N_ELEMENTS(sources); source++) {
        const rn_attribute *attribute = attribute_of(rule, source);
        char *problem =
            attribute ? read_source(rule, source, rn_values_get(values, attribute)->text, terms)
                      : NULL;
        if (problem) {
            rn_refuse(error, "%s", problem);
            g_free(problem);
            return false;
        }
    }
    return true;
}

char *rn_check_value(const ration_policy *policy, const rn_attribute *attribute, ration_text value)
{
    char *problem = NULL;
    for (const rn_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++) {
        for (size_t source = 0; !problem && source < G_N_ELEMENTS(sources); source++) {
            if (attribute_of(rule, source) == attribute)
                problem = read_source(rule, source, value, &(rn_key_terms){0});
        }
    }
    return problem;
}
