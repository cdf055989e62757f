#include "tools/cli/docs_page.h"

#include "tools/cli/markdown.h"
#include "tools/cli/phrases.h"
#include "util/figures/figures.h"
#include "util/quantity/quantity.h"
#include "util/quantity/timestamp.h"

static bool is_limited(const rn_tier *tier)
{
    return !tier->unlimited && phrase_can_hold(tier->match);
}

static bool admits_some(const rn_tier *tier)
{
    return is_limited(tier) && (tier->limit.count > 0 || tier->soft);
}

static bool has_a_price(const rn_tier *tier)
{
    return admits_some(tier) &&
           (tier->cost.attribute || (tier->cost.fixed && tier->cost.amount != 1));
}

static bool has_a_weight(const rn_tier *tier)
{
    return admits_some(tier) && (tier->weight.attribute || tier->weight.amount > 1);
}

static bool has_an_open_cost(const rn_tier *tier)
{
    return admits_some(tier) && !tier->cost.fixed;
}

static const rn_tier *find_tier(const rn_rule *rule, bool (*test)(const rn_tier *))
{
    for (size_t i = 0; i < rule->tier_count; i++) {
        if (test(&rule->tiers[i]))
            return &rule->tiers[i];
    }
    return NULL;
}

bool docs_page_lists(const rn_rule *rule)
{
    return !rule->shadow && phrase_can_hold(rule->match) &&
           (rule->limit_from || find_tier(rule, is_limited));
}

/* ---- Terms ---- */

static const char *noun_of(const rn_rule *rule)
{
    return find_tier(rule, has_a_price) ? "unit" : "request";
}

static void append_values(GString *out, const rn_attribute *attribute, uint64_t count)
{
    g_string_append_printf(out, "%s %s", figure_count(count).text, count == 1 ? "" : "different ");
    phrase_attribute(out, attribute);
    g_string_append(out, count == 1 ? " value" : " values");
}

static void append_rate(GString *out, const rn_rule *rule, const rn_limit *limit, const char *noun)
{
    if (rule->of)
        append_values(out, rule->of, limit->count);
    else
        phrase_amount(out, limit->count, noun);
    if (rn_holds_slots(rule->algorithm)) {
        g_string_append(out, " in progress at a time");
        return;
    }
    g_string_append(out, " per ");
    phrase_period(out, rule, limit->period);
}

static void append_limit(GString *out, const rn_rule *rule, const rn_tier *tier, const char *noun)
{
    if (!admits_some(tier)) {
        g_string_append(out, tier->unlimited ? "Not limited" : "Always refused");
        return;
    }
    append_rate(out, rule, &tier->limit, noun);
    if (tier->soft) {
        g_string_append(out, " included; more is allowed, and counts as overage");
    } else if (rn_is_bucket(rule->algorithm)) {
        g_string_append(out, rn_algorithm_of(rule->algorithm)->queues ? ", with a queue of up to "
                                                                      : ", in bursts of up to ");
        g_string_append(out, figure_count(tier->limit.burst).text);
    }
}

static void append_cost(GString *out, const rn_cost *cost)
{
    if (cost->attribute) {
        g_string_append(out, "As many units as the request's ");
        phrase_attribute(out, cost->attribute);
    } else {
        phrase_amount(out, cost->fixed ? cost->amount : 1, "unit");
        g_string_append(out, " per request");
    }
}

static void append_weight(GString *out, const rn_cost *weight)
{
    g_string_append(out, weight->attribute ? "As agreed with you"
                                           : figure_count(weight->fixed ? weight->amount : 1).text);
}

static void append_tiers(GString *out, const rn_rule *rule)
{
    bool has_costs = find_tier(rule, has_a_price), has_weights = find_tier(rule, has_a_weight);
    const char *noun = noun_of(rule);
    g_string_append(out, "\nThe first row that fits applies. All rows draw on the same count.\n\n");
    g_string_append_printf(out, "| When | Limit |%s%s\n|---|---|%s%s\n", has_costs ? " Cost |" : "",
                           has_weights ? " Weight |" : "", has_costs ? "---|" : "",
                           has_weights ? "---|" : "");
    for (const rn_tier *tier = rule->tiers; tier <= rn_own_terms(rule); tier++) {
        if (!phrase_can_hold(tier->match))
            continue;
        g_string_append(out, tier->match ? "| If " : "| Otherwise");
        if (tier->match)
            phrase_condition(out, tier->match);
        g_string_append(out, " | ");
        append_limit(out, rule, tier, noun);
        g_string_append(out, has_costs ? " | " : "");
        if (has_costs && admits_some(tier))
            append_cost(out, &tier->cost);
        g_string_append(out, has_weights ? " | " : "");
        if (has_weights && admits_some(tier))
            append_weight(out, &tier->weight);
        g_string_append(out, " |\n");
    }
}

/* ---- The items of a rule's list ---- */

static void start_item(GString *out, const char *label, const char *text)
{
    g_string_append_printf(out, "\n- **%s:** %s", label, text);
}

static void append_scope(GString *out, const rn_rule *rule)
{
    start_item(out, "Applies to", rule->match ? "Requests where " : "All requests");
    if (rule->match)
        phrase_condition(out, rule->match);
    if (rule->except && phrase_can_hold(rule->except)) {
        g_string_append(out, ", except where ");
        phrase_condition(out, rule->except);
    }
}

static void append_key(GString *out, const rn_rule *rule)
{
    start_item(out, "Counted", rule->key_count ? "For each " : "For all clients together");
    g_string_append(out, rule->key_count > 1 ? "combination of " : "");
    unsigned ipv6_prefix = 128;
    for (size_t i = 0; i < rule->key_count; i++) {
        if (i > 0)
            g_string_append(out, i + 1 < rule->key_count ? ", " : " and ");
        phrase_attribute(out, rule->key[i]);
        if (rule->key[i]->kind == RN_ATTRIBUTE_IP)
            ipv6_prefix = rule->key[i]->ipv6_prefix;
    }
    if (ipv6_prefix < 128)
        g_string_append_printf(out, " (an IPv6 /%u counts as one address)", ipv6_prefix);
}

static void append_own_terms(GString *out, const rn_rule *rule)
{
    start_item(out, "Limit", "");
    append_limit(out, rule, rn_own_terms(rule), noun_of(rule));
    if (has_a_price(rn_own_terms(rule))) {
        start_item(out, "Cost", "");
        append_cost(out, &rn_own_terms(rule)->cost);
    }
}

static void append_anchored_reset(GString *out, const rn_rule *rule)
{
    start_item(out, "Resets", "Every ");
    phrase_period(out, rule, rule->period_us);
    g_autofree char *anchor = rn_timestamp_text(rn_own_terms(rule)->limit.anchor);
    g_string_append_printf(out, ", counted from %s",
                           rule->anchor_from ? "your own renewal date" : anchor);
    if (rn_varies_in_length(rule->calendar_unit))
        g_string_append(out, ". In a month that lacks that day, on its last.");
}

static void append_reset(GString *out, const rn_rule *rule)
{
    static const char *const days[] = {
        [RN_CALENDAR_DAY] = "every day",
        [RN_CALENDAR_WEEK] = "every Monday",
        [RN_CALENDAR_MONTH] = "on the first day of each month",
        [RN_CALENDAR_YEAR] = "on 1 January",
    };
    if (rule->calendar_unit != RN_CALENDAR_NONE) {
        start_item(out, "Resets", "At 00:00 ");
        g_string_append_printf(out, "%s, time zone %s", days[rule->calendar_unit],
                               strchr("+-", rule->timezone[0]) ? "UTC" : "");
        markdown_append_text(out, rule->timezone);
        return;
    }
    start_item(out, "Resets", "Every ");
    phrase_period(out, rule, rule->period_us);
    g_string_append(out, RN_DAY_US % rule->period_us == 0
                             ? ", counted from 00:00 UTC"
                             : ", counted from 00:00 UTC on 1 January 1970");
}

static void append_recovery(GString *out, const rn_rule *rule, const rn_limit *limit)
{
    const rn_algorithm *algorithm = rn_algorithm_of(rule->algorithm);
    if (algorithm->queues) {
        start_item(out, "Delay", "Requests wait in the queue, and go ahead evenly spaced");
    } else if (algorithm->is_bucket) {
        start_item(out, "Refills", "Continuously, at the limit's rate");
    } else if (rule->anchor_from || limit->has_anchor) {
        append_anchored_reset(out, rule);
    } else if (algorithm->follows_calendar) {
        append_reset(out, rule);
    } else if (algorithm->holds_slots) {
        start_item(out, "Refills", "A request stops counting when it ends, or after ");
        phrase_duration(out, limit->hold_for);
    } else if (algorithm->counts_values) {
        start_item(out, "Refills", "A value stops counting ");
        phrase_duration(out, rule->period_us);
        g_string_append(out, " after its last allowed request. Until then, more requests with "
                             "that value use up nothing.");
    } else if (algorithm->is_exact) {
        start_item(out, "Refills", "Each request stops counting after ");
        phrase_duration(out, rule->period_us);
    } else if (algorithm->is_estimate) {
        start_item(out, "Refills", "Gradually; the count is an estimate for the past ");
        phrase_period(out, rule, rule->period_us);
    }
}

static void append_sharing(GString *out, const rn_rule *rule)
{
    start_item(out, "Shared", "When demand is high, each ");
    phrase_attribute(out, rule->fair_by);
    if (rule->tier_count > 1 && find_tier(rule, has_a_weight))
        g_string_append(out, " gets a share in proportion to its weight below");
    else if (rn_own_terms(rule)->weight.attribute)
        g_string_append(out, " gets a share in proportion to the weight agreed for it");
    else
        g_string_append(out, " gets an equal share");
    g_string_append(out, ", and what one leaves goes to the others. A request may be refused to "
                         "keep room for them, and `Retry-After` is an estimate.");
}

static void append_blocks(GString *out, const rn_rule *rule)
{
    const rn_growth *growth = rule->growth;
    start_item(out, "Block", "After one request over the limit, all are refused for ");
    phrase_duration(out, rule->block_for_us);
    g_string_append(out, ". Trying again does not lengthen the block.");
    if (!growth)
        return;
    start_item(out, "Further blocks", "");
    for (unsigned i = 1; i < growth->count; i++)
        phrase_duration(g_string_append(out, i > 1 ? ", then " : ""), growth->lengths[i]);
    phrase_duration(g_string_append(out, " each time. After "), growth->forgive_after);
    g_string_append(out, " without a block, the next is a first one again.");
}

static void append_effects(GString *out, const rn_rule *rule, const rn_limit *limit)
{
    if (rule->reserve_for_us)
        start_item(out, "Corrections",
                   find_tier(rule, has_an_open_cost)
                       ? "A request is first counted at an estimate, which may be corrected up or "
                         "down when it is done"
                       : "A request counts from its start, and may be given back if it comes to "
                         "nothing");
    if (rule->fair_by)
        append_sharing(out, rule);
    for (size_t i = 0; i < RN_MOST_NOTICES && rule->notify_at[i]; i++) {
        if (i == 0)
            start_item(out, "Notices", "At ");
        bool is_last = i + 1 == RN_MOST_NOTICES || !rule->notify_at[i + 1];
        g_string_append_printf(out, "%s%g%%%s",
                               i == 0    ? ""
                               : is_last ? " and "
                                         : ", ",
                               rule->notify_at[i] / 1e4, is_last ? " of the limit" : "");
    }
    if (limit->max_delay) {
        start_item(out, "Delay", "A request over the limit waits for its turn, if that is within ");
        phrase_duration(out, limit->max_delay);
    }
    if (limit->degrade_ppm) {
        start_item(out, "Reduced service", "Responses may be reduced once ");
        g_string_append_printf(out, "%g%% of the %s is used", limit->degrade_ppm / 1e4,
                               rn_is_bucket(rule->algorithm) ? "burst" : "limit");
    }
    if (rn_is_adaptive(rule)) {
        start_item(out, "Under load", "The limit may drop as low as ");
        append_rate(out, rule, &(rn_limit){rule->adaptive.min_count, .period = rule->period_us},
                    noun_of(rule));
        g_string_append(out, rule->tier_count > 1 ? " in the last row below, and in proportion "
                                                    "in the others"
                                                  : "");
    }
    if (rule->block_for_us)
        append_blocks(out, rule);
}

/* ---- The page ---- */

static void append_rule(GString *out, const rn_rule *rule)
{
    const rn_tier *counted = find_tier(rule, admits_some);
    g_string_append(out, "\n### ");
    markdown_append_text(out, rule->name);
    g_string_append_c(out, '\n');
    append_scope(out, rule);
    if (!counted && rule->limit_from && rule->period_us)
        counted = rn_own_terms(rule);
    if (counted)
        append_key(out, rule);
    if (rule->tier_count == 1)
        append_own_terms(out, rule);
    if (rule->limit_from || rule->burst_from)
        start_item(out, "Your own terms",
                   rule->limit_from
                       ? "A limit that has been agreed with you replaces what is given here"
                       : "A burst that has been agreed with you replaces what is given here");
    if (counted) {
        append_recovery(out, rule, &counted->limit);
        append_effects(out, rule, &counted->limit);
    }
    if (rule->message) {
        g_autofree char *message = g_strstrip(g_strdup(rule->message));
        start_item(out, "Message when refused", "");
        markdown_append_text(out, message);
    }
    g_string_append_c(out, '\n');
    if (rule->tier_count > 1)
        append_tiers(out, rule);
}

static const char opening[] =
    "A request must be within every limit that applies to it. A refused request counts\n"
    "against none of them.\n";

static const char closing[] =
    "\n### When you reach a limit\n\n"
    "The response has the status `429 Too Many Requests`, a message, and these headers:\n\n"
    "| Header | Meaning |\n"
    "|---|---|\n"
    "| `Retry-After` | The seconds to wait before trying again. Absent if no wait would help. |\n"
    "| `RateLimit` | The name of each limit reached, what is left of it (`r`) and the seconds to "
    "wait (`t`) |\n"
    "| `RateLimit-Policy` | The size of each limit (`q`) and its period in seconds (`w`) |\n"
    "\nA limit may also be paused for a while. Requests then get that response, whatever is "
    "left.\n";

void docs_page_append(GString *out, const ration_policy *policy)
{
    g_autoptr(GString) rules = g_string_new(NULL);
    for (size_t i = 0; i < policy->rule_count; i++) {
        if (docs_page_lists(&policy->rules[i]))
            append_rule(rules, &policy->rules[i]);
    }
    g_string_append(out, "## Rate limits\n\n");
    if (rules->len)
        g_string_append_printf(out, "%s%s%s", opening, rules->str, closing);
    else
        g_string_append(out, "No limits apply.\n");
}
