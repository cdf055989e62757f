/* Rule names need no escaping: the policy allows only letters, digits, `_`, `-` and `.`. */
#include "server/request/answer_json.h"

#include "server/request/json_output.h"

/* A text that is a constant is copied without a call. */
static inline void append_boolean(GString *out, bool value)
{
    if (value)
        text_append(out, "true");
    else
        text_append(out, "false");
}

static void append_waits(GString *out, int64_t remaining, int64_t retry_after_us,
                         int64_t reset_after_us)
{
    text_append(out, ",\"remaining\":");
    if (remaining == RATION_UNLIMITED)
        text_append(out, "null");
    else
        text_append_number(out, (uint64_t)remaining);
    text_append(out, ",\"retry_after\":");
    if (retry_after_us == RATION_NEVER)
        text_append(out, "null");
    else
        text_append_seconds(out, retry_after_us);
    text_append(out, ",\"reset_after\":");
    text_append_seconds(out, reset_after_us);
}

static void append_denying_names(GString *out, const ration_decision *decision, bool shadow)
{
    const char *opening = "\"";
    for (size_t i = 0; i < decision->rule_count; i++) {
        const ration_rule_decision *rule = ration_decision_rule(decision, i);
        if (rule->allowed || rule->shadow != shadow)
            continue;
        text_append(out, opening);
        text_append(out, rule->name);
        text_append(out, "\"");
        opening = ",\"";
    }
}

static void append_rules(GString *out, const ration_decision *decision)
{
    for (size_t i = 0; i < decision->rule_count; i++) {
        const ration_rule_decision *rule = ration_decision_rule(decision, i);
        if (i)
            text_append(out, ",");
        text_append(out, "{\"name\":\"");
        text_append(out, rule->name);
        text_append(out, "\",\"limit\":");
        text_append_number(out, rule->limit);
        text_append(out, ",\"used\":");
        text_append_number(out, rule->used);
        append_waits(out, rule->remaining, rule->retry_after_us, rule->reset_after_us);
        text_append(out, "}");
    }
}

static bool is_denied_only_by_fair_rules(ration_decision *decision)
{
    for (size_t i = 0; i < decision->rule_count; i++) {
        const ration_rule_decision *rule = ration_decision_rule(decision, i);
        ration_rule_detail detail;
        if (!rule->allowed && !rule->shadow &&
            !(ration_decision_detail(decision, i, &detail) && detail.weight))
            return false;
    }
    return true;
}

void answer_json_append(GString *out, ration_decision *decision)
{
    text_append(out, "{\"allowed\":");
    append_boolean(out, decision->allowed);
    append_waits(out, decision->remaining, decision->retry_after_us, decision->reset_after_us);
    text_append(out, ",\"delay\":");
    text_append_seconds(out, decision->delay_us);
    text_append(out, ",\"degraded\":");
    append_boolean(out, decision->degraded);
    text_append(out, ",\"denied_by\":[");
    append_denying_names(out, decision, false);
    text_append(out, "],\"shadow_denied_by\":[");
    append_denying_names(out, decision, true);
    text_append(out, "],\"rules\":[");
    append_rules(out, decision);
    text_append(out, "]");
    if (!decision->allowed) {
        text_append(out, ",\"reason\":\"");
        text_append(out, ration_reason_name(decision->reason));
        text_append(out, "\",\"message\":");
        text_append_json(out, ration_decision_message(decision));
    }
    if (decision->reason == RATION_REASON_LIMIT && is_denied_only_by_fair_rules(decision))
        text_append(out, ",\"fair\":true");
    if (decision->fell_back)
        text_append(out, ",\"fell_back\":true");
    if (decision->uncounted)
        text_append(out, ",\"uncounted\":true");
    if (decision->repeated)
        text_append(out, ",\"repeated\":true");
    if (decision->ticket) {
        text_append(out, ",\"ticket\":");
        text_append_json(out, decision->ticket);
    }
    text_append(out, "}");
}
