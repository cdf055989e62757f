/* The words for what a decision says. */
#include "engine/decision.h"

#include <inttypes.h>
#include <stdio.h>

const char *ration_op_name(ration_op op)
{
    return rn_operation_of(op) ? rn_operation_of(op)->name : NULL;
}

const char *ration_reason_name(ration_reason reason)
{
    static const char *const names[] = {
        [RATION_REASON_LIMIT] = "limit",
        [RATION_REASON_BLOCKED] = "blocked",
        [RATION_REASON_CAPACITY] = "capacity",
        [RATION_REASON_STORE] = "store",
    };
    return (size_t)reason < G_N_ELEMENTS(names) ? names[reason] : NULL;
}

/* Of the rules that gave the decision's reason, the one with the longest wait. Ties go by name, so
 * that the order of rules changes no message. */
static const rn_part *decisive_part(const rn_decision *decision)
{
    const rn_part *chosen = NULL;
    for (size_t i = 0; i < decision->part_count; i++) {
        const rn_part *part = &decision->parts[i];
        if (part->answer.shadow || part->answer.reason != decision->answer.reason)
            continue;
        uint64_t wait_us = (uint64_t)part->answer.retry_after_us;
        uint64_t longest_us = chosen ? (uint64_t)chosen->answer.retry_after_us : 0;
        if (!chosen || wait_us > longest_us ||
            (wait_us == longest_us && strcmp(part->rule->name, chosen->rule->name) < 0))
            chosen = part;
    }
    return chosen;
}

/* Rounded up, to the largest unit of which there are at least two. */
static void append_wait(GString *out, int64_t wait_us)
{
    static const struct {
        const char *name;
        int64_t seconds;
    } units[] = {{"day", 86400}, {"hour", 3600}, {"minute", 60}, {"second", 1}};
    int64_t seconds = (wait_us + G_USEC_PER_SEC - 1) / G_USEC_PER_SEC;
    size_t unit = 0;
    while (unit + 1 < G_N_ELEMENTS(units) && seconds < 2 * units[unit].seconds)
        unit++;
    int64_t count = (seconds + units[unit].seconds - 1) / units[unit].seconds;
    char text[64];
    snprintf(text, sizeof text, " Try again in %" PRId64 " %s%s.", count, units[unit].name,
             count == 1 ? "" : "s");
    g_string_append(out, text);
}

static bool is_banned(const rn_part *part)
{
    return part->override && part->override->kind == RN_OVERRIDE_BAN;
}

static const char *complaint(const rn_part *part)
{
    const ration_rule_decision *rule = &part->answer;
    if (is_banned(part))
        return "is closed to this client.";
    if (rule->reason == RATION_REASON_STORE)
        return "cannot be checked just now.";
    if (rule->reason == RATION_REASON_CAPACITY)
        return "has no room to count a new client.";
    if (rule->reason == RATION_REASON_BLOCKED)
        return "was exceeded, and further requests are blocked.";
    if (rule->retry_after_us != RATION_NEVER)
        return "is used up.";
    return rule->limit ? "never allows a request this large." : "allows no requests.";
}

const char *ration_decision_message(ration_decision *answer)
{
    rn_decision *decision = rn_decision_of(answer);
    if (answer->status != RATION_OK)
        return decision->error;
    const rn_part *part = answer->reason ? decisive_part(decision) : NULL;
    if (!part)
        return NULL;
    if (part->rule->message && answer->reason <= RATION_REASON_BLOCKED && !is_banned(part))
        return part->rule->message;

    GString *out = g_string_assign(decision->scratch, "The limit \"");
    g_string_append(out, part->rule->name);
    g_string_append(out, "\" ");
    g_string_append(out, complaint(part));
    if (answer->retry_after_us != RATION_NEVER)
        append_wait(out, answer->retry_after_us);
    return out->str;
}
