#include "policy/policy.h"

#include <inttypes.h>

char *rn_period_text(const rn_rule *rule)
{
    if (rule->calendar_unit != RN_CALENDAR_NONE)
        return g_strdup(rn_calendar_unit_names[rule->calendar_unit]);
    if (rule->period_us == RN_DAY_US)
        return g_strdup(rn_follows_calendar(rule->algorithm) ? "24h" : "day");
    char *text = rn_duration_text(rule->period_us);
    if (text[0] == '1' && !g_ascii_isdigit(text[1]))
        memmove(text, text + 1, strlen(text));
    return text;
}

char *rn_limit_text(const rn_rule *rule, const rn_tier *tier)
{
    if (tier->unlimited)
        return g_strdup("unlimited");
    if (rn_holds_slots(rule->algorithm))
        return g_strdup_printf("%" PRIu64, tier->limit.count);
    char *period = rn_period_text(rule);
    char *text = g_strdup_printf("%" PRIu64 "/%s", tier->limit.count, period);
    g_free(period);
    return text;
}
