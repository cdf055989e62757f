#include "server/request/rate_headers.h"

#include "core/algorithm/algorithm.h"
#include "util/quantity/quantity.h"
#include "util/text/append.h"

/* Proxies refuse a reply with more than about 4 KiB of headers. */
#define MAX_LISTED_RULES 8
#define MAX_LISTED_NAMES_SIZE 1024

#define MAX_FIELD_INTEGER UINT64_C(999999999999999) /* RFC 9651 allows 15 digits */

/* Tightest first, and otherwise in policy order. */
typedef struct listed_rules {
    const ration_rule_decision *rules[MAX_LISTED_RULES];
    size_t count;
} listed_rules;

static bool is_tighter(const ration_rule_decision *rule, const ration_rule_decision *other)
{
    if (rule->allowed != other->allowed)
        return !rule->allowed;
    if (rule->allowed)
        return rule->remaining < other->remaining;
    /* As unsigned, RATION_NEVER is the longest wait. */
    return (uint64_t)rule->retry_after_us > (uint64_t)other->retry_after_us;
}

static void consider(listed_rules *listed, const ration_rule_decision *rule)
{
    size_t place = listed->count;
    for (; place > 0 && is_tighter(rule, listed->rules[place - 1]); place--) {
        if (place < MAX_LISTED_RULES)
            listed->rules[place] = listed->rules[place - 1];
    }
    if (place < MAX_LISTED_RULES)
        listed->rules[place] = rule;
    listed->count = MIN(listed->count + 1, MAX_LISTED_RULES);
}

static size_t count_that_fit(const listed_rules *listed)
{
    size_t names_size = 0;
    for (size_t i = 0; i < listed->count; i++) {
        names_size += strlen(listed->rules[i]->name);
        if (names_size > MAX_LISTED_NAMES_SIZE)
            return i;
    }
    return listed->count;
}

/* A rule's name has no character that a quoted string must escape. */
static void append_name(GString *out, const ration_rule_decision *rule, size_t place)
{
    text_append(out, place ? ", \"" : "\"");
    text_append(out, rule->name);
    text_append(out, "\"");
}

static void append_parameter(GString *out, const char *opening, uint64_t value)
{
    text_append(out, opening);
    text_append_number(out, MIN(value, MAX_FIELD_INTEGER));
}

/* A window is whole seconds, so any other period is stretched, and its count in proportion. */
static void append_quota(GString *out, const ration_rule_decision *rule)
{
    if (rn_holds_slots(rule->algorithm)) {
        append_parameter(out, ";q=", rule->limit);
        text_append(out, ";qu=\"concurrent-requests\"");
        return;
    }
    uint64_t window = rate_whole_seconds(rule->period_us);
    uint64_t quota = rule->limit;
    if (rule->period_us % RN_SECOND_US)
        quota = (uint64_t)((unsigned __int128)quota * window * RN_SECOND_US /
                           (uint64_t)rule->period_us);
    append_parameter(out, ";q=", quota);
    append_parameter(out, ";w=", window);
}

static int64_t wait_us(const ration_rule_decision *rule)
{
    return rule->allowed ? rule->reset_after_us : rule->retry_after_us;
}

static void append_standing(GString *out, const ration_rule_decision *rule, size_t place)
{
    append_name(out, rule, place);
    append_parameter(out, ";r=", (uint64_t)rule->remaining);
    if (wait_us(rule) != RATION_NEVER)
        append_parameter(out, ";t=", rate_whole_seconds(wait_us(rule)));
}

static void append_lists(GString *out, const listed_rules *listed, bool allowed)
{
    size_t count = count_that_fit(listed);
    if (!count)
        return;
    text_append(out, "RateLimit-Policy: ");
    for (size_t i = 0; i < count; i++) {
        append_name(out, listed->rules[i], i);
        append_quota(out, listed->rules[i]);
    }
    text_append(out, "\r\nRateLimit: ");
    for (size_t i = 0; i < count && (i == 0 || allowed || !listed->rules[i]->allowed); i++)
        append_standing(out, listed->rules[i], i);
    text_append(out, "\r\n");
}

static void append_header(GString *out, const char *opening, uint64_t value)
{
    text_append(out, opening);
    text_append_number(out, value);
    text_append(out, "\r\n");
}

static void append_legacy(GString *out, const ration_rule_decision *rule)
{
    append_header(out, "X-RateLimit-Limit: ", rule->limit);
    append_header(out, "X-RateLimit-Remaining: ", (uint64_t)rule->remaining);
    if (wait_us(rule) != RATION_NEVER)
        append_header(out, "X-RateLimit-Reset: ", rate_whole_seconds(wait_us(rule)));
}

static void append_retry_after(GString *out, int64_t retry_after_us)
{
    if (retry_after_us != RATION_NEVER)
        append_header(out, "Retry-After: ", rate_whole_seconds(retry_after_us));
}

void rate_headers_append(GString *out, const ration_decision *decision, bool legacy)
{
    if (!decision->allowed)
        append_retry_after(out, decision->retry_after_us);

    listed_rules listed = {.count = 0};
    for (size_t i = 0; i < decision->rule_count; i++) {
        const ration_rule_decision *rule = ration_decision_rule(decision, i);
        if (!rule->shadow)
            consider(&listed, rule);
    }
    append_lists(out, &listed, decision->allowed);
    if (legacy && listed.count)
        append_legacy(out, listed.rules[0]);
}
