#include "policy/policy.h"

#include <inttypes.h>

static char *period_text(const rn_rate *rate, ration_algorithm algorithm)
{
    if (rate->calendar_unit != RN_CALENDAR_NONE)
        return g_strdup(rn_calendar_unit_names[rate->calendar_unit]);
    if (rate->period_us == RN_DAY_US)
        return g_strdup(rn_follows_calendar(algorithm) ? "24h" : "day");
    char *text = rn_duration_text(rate->period_us);
    if (text[0] == '1' && !g_ascii_isdigit(text[1]))
        memmove(text, text + 1, strlen(text));
    return text;
}

char *rn_period_text(const rn_rule *rule)
{
    rn_rate rate = {.period_us = rule->period_us, .calendar_unit = rule->calendar_unit};
    return period_text(&rate, rule->algorithm);
}

char *rn_rate_text(const rn_rate *rate, ration_algorithm algorithm)
{
    if (rate->unlimited)
        return g_strdup("unlimited");
    if (rn_holds_slots(algorithm))
        return g_strdup_printf("%" PRIu64, rate->count);
    g_autofree char *period = period_text(rate, algorithm);
    return g_strdup_printf("%" PRIu64 "/%s", rate->count, period);
}

char *rn_limit_text(const rn_rule *rule, const rn_tier *tier)
{
    int64_t period_us = tier->limit.period ? tier->limit.period : rule->period_us;
    rn_rate rate = {tier->unlimited, tier->limit.count, period_us, rule->calendar_unit};
    return rn_rate_text(&rate, rule->algorithm);
}
