#include "server/request/rate_headers.h"

#include "core/algorithm/algorithm.h"
#include "util/quantity/quantity.h"
#include "util/text/append.h"

/* Proxies refuse a reply with more than about 4 KiB of headers. */
#define MAX_LISTED_RULES 8
#define MAX_LISTED_NAMES_SIZE 1024

#define MAX_FIELD_INTEGER UINT64_C(999999999999999) /* RFC 9651 allows 15 digits */

/* What surrounds the parts of a header. Values have no other character that JSON must escape. */
typedef struct syntax {
    const char *before_name, *after_name, *after_value, *quote;
} syntax;

static const syntax as_lines = {"", ": ", "\r\n", "\""};
static const syntax as_json = {"\"", "\":\"", "\",", "\\\""};

/* Tightest first, and otherwise in policy order. */
typedef struct listed_rules {
    const ration_decision *decision;
    struct {
        const ration_rule_decision *rule;
        size_t index; /* in the decision */
    } items[MAX_LISTED_RULES];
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

/* Clients tell items apart by name, some of them ignoring case, so only the tightest of a name is
 * listed. False if that is not `rule`. */
static bool displace_namesake(listed_rules *listed, const ration_rule_decision *rule)
{
    for (size_t i = 0; i < listed->count; i++) {
        if (g_ascii_strcasecmp(rule->name, listed->items[i].rule->name) != 0)
            continue;
        if (!is_tighter(rule, listed->items[i].rule))
            return false;
        listed->count--;
        memmove(listed->items + i, listed->items + i + 1,
                (listed->count - i) * sizeof *listed->items);
        break;
    }
    return true;
}

/* A rule that no longer held a ticket has denied nobody, and is left out as a shadow is. */
static void consider(listed_rules *listed, size_t index)
{
    const ration_rule_decision *rule = ration_decision_rule(listed->decision, index);
    bool is_full = listed->count == MAX_LISTED_RULES;
    if (rule->shadow || rule->reason == RATION_REASON_EXPIRED ||
        (is_full && !is_tighter(rule, listed->items[MAX_LISTED_RULES - 1].rule)) ||
        !displace_namesake(listed, rule))
        return;
    listed->count = MIN(listed->count + 1, MAX_LISTED_RULES);
    size_t place = listed->count - 1;
    for (; place > 0 && is_tighter(rule, listed->items[place - 1].rule); place--)
        listed->items[place] = listed->items[place - 1];
    listed->items[place].rule = rule;
    listed->items[place].index = index;
}

static size_t count_that_fit(const listed_rules *listed)
{
    size_t names_size = 0;
    for (size_t i = 0; i < listed->count; i++) {
        names_size += strlen(listed->items[i].rule->name);
        if (names_size > MAX_LISTED_NAMES_SIZE)
            return i;
    }
    return listed->count;
}

RN_ALWAYS_INLINE void append_quoted(GString *out, const syntax *as, const char *text)
{
    text_append(out, as->quote);
    text_append(out, text);
    text_append(out, as->quote);
}

RN_ALWAYS_INLINE void begin_header(GString *out, const syntax *as, const char *name)
{
    text_append(out, as->before_name);
    text_append(out, name);
    text_append(out, as->after_name);
}

/* A rule's name has no character that a quoted string must escape. */
RN_ALWAYS_INLINE void append_name(GString *out, const syntax *as, const ration_rule_decision *rule,
                                  size_t place)
{
    if (place)
        text_append(out, ", ");
    append_quoted(out, as, rule->name);
}

RN_ALWAYS_INLINE void append_parameter(GString *out, const char *opening, uint64_t value)
{
    text_append(out, opening);
    text_append_number(out, MIN(value, MAX_FIELD_INTEGER));
}

/* A window is whole seconds, so any other period is stretched, and its count in proportion. */
RN_ALWAYS_INLINE void append_quota(GString *out, const syntax *as, const ration_rule_decision *rule)
{
    if (rn_holds_slots(rule->algorithm)) {
        append_parameter(out, ";q=", rule->limit);
        text_append(out, ";qu=");
        append_quoted(out, as, "concurrent-requests");
        return;
    }
    uint64_t window = rate_whole_seconds(rule->period_us);
    uint64_t quota = rule->limit;
    if (rule->period_us % RN_SECOND_US)
        quota = (uint64_t)((unsigned __int128)quota * window * RN_SECOND_US /
                           (uint64_t)rule->period_us);
    append_parameter(out, ";q=", quota);
    if (rn_algorithm_of(rule->algorithm)->counts_values) {
        text_append(out, ";qu=");
        append_quoted(out, as, "distinct-values");
    }
    append_parameter(out, ";w=", window);
}

/* Drafts 8 to 11 call the pair r and t, and draft 12 calls it a and w. */
RN_ALWAYS_INLINE void append_standing(GString *out, const syntax *as, const listed_rules *listed,
                                      size_t place)
{
    const ration_rule_decision *rule = listed->items[place].rule;
    int64_t wait_us = ration_decision_refill_after_us(listed->decision, listed->items[place].index);
    append_name(out, as, rule, place);
    append_parameter(out, ";r=", (uint64_t)rule->remaining);
    if (wait_us != RATION_NEVER)
        append_parameter(out, ";t=", rate_whole_seconds(wait_us));
    append_parameter(out, ";a=", (uint64_t)rule->remaining);
    if (wait_us != RATION_NEVER)
        append_parameter(out, ";w=", rate_whole_seconds(wait_us));
}

RN_ALWAYS_INLINE void append_lists(GString *out, const syntax *as, const listed_rules *listed,
                                   bool allowed)
{
    size_t count = count_that_fit(listed);
    if (!count)
        return;
    begin_header(out, as, "RateLimit-Policy");
    for (size_t i = 0; i < count; i++) {
        append_name(out, as, listed->items[i].rule, i);
        append_quota(out, as, listed->items[i].rule);
    }
    text_append(out, as->after_value);
    begin_header(out, as, "RateLimit");
    for (size_t i = 0; i < count && (i == 0 || allowed || !listed->items[i].rule->allowed); i++)
        append_standing(out, as, listed, i);
    text_append(out, as->after_value);
}

RN_ALWAYS_INLINE void append_header(GString *out, const syntax *as, const char *name,
                                    uint64_t value)
{
    begin_header(out, as, name);
    text_append_number(out, value);
    text_append(out, as->after_value);
}

RN_ALWAYS_INLINE void append_legacy(GString *out, const syntax *as,
                                    const ration_rule_decision *rule)
{
    append_header(out, as, "X-RateLimit-Limit", rule->limit);
    append_header(out, as, "X-RateLimit-Remaining", (uint64_t)rule->remaining);
    int64_t wait_us = rule->allowed ? rule->reset_after_us : rule->retry_after_us;
    if (wait_us != RATION_NEVER)
        append_header(out, as, "X-RateLimit-Reset", rate_whole_seconds(wait_us));
}

RN_ALWAYS_INLINE void append_retry_after(GString *out, const syntax *as, int64_t retry_after_us)
{
    if (retry_after_us != RATION_NEVER)
        append_header(out, as, "Retry-After", rate_whole_seconds(retry_after_us));
}

RN_ALWAYS_INLINE void append_all(GString *out, const syntax *as, const ration_decision *decision,
                                 bool legacy)
{
    if (!decision->allowed)
        append_retry_after(out, as, decision->retry_after_us);

    listed_rules listed; /* clearing its items would show in a profile */
    listed.decision = decision;
    listed.count = 0;
    for (size_t i = 0; i < decision->rule_count; i++)
        consider(&listed, i);
    append_lists(out, as, &listed, decision->allowed);
    if (legacy && listed.count)
        append_legacy(out, as, listed.items[0].rule);
}

void rate_headers_append(GString *out, const ration_decision *decision, bool legacy)
{
    append_all(out, &as_lines, decision, legacy);
}

void rate_headers_append_json(GString *out, const ration_decision *decision, bool legacy)
{
    text_append(out, "{");
    append_all(out, &as_json, decision, legacy);
    if (out->str[out->len - 1] == ',')
        out->len--;
    text_append(out, "}");
}
