/* The words for what a decision says. */
#include "engine/decision.h"
#include "engine/reason.h"

#include <inttypes.h>
#include <stdio.h>

const char *ration_op_name(ration_op op)
{
    return rn_operation_of(op) ? rn_operation_of(op)->name : NULL;
}

const char *ration_reason_name(ration_reason reason)
{
    return (size_t)reason < G_N_ELEMENTS(rn_reasons) ? rn_reasons[reason].name : NULL;
}

/* Of the rules that gave the decision's reason, the one with the longest wait. Ties go by name, so
 * that the order of rules changes no message. */
static const rn_item *decisive_item(const rn_decision *decision)
{
    const rn_item *chosen = NULL;
    RN_EACH_ITEM (item, decision) {
        if (item->answer.shadow || item->answer.reason != decision->answer.reason)
            continue;
        uint64_t wait_us = (uint64_t)item->answer.retry_after_us;
        uint64_t longest_us = chosen ? (uint64_t)chosen->answer.retry_after_us : 0;
        if (!chosen || wait_us > longest_us ||
            (wait_us == longest_us && strcmp(item->answer.name, chosen->answer.name) < 0))
            chosen = item;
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

static const char *complaint(const rn_item *item)
{
    const ration_rule_decision *rule = &item->answer;
    if (item->is_banned)
        return "is closed to this client.";
    if (rule->reason == RATION_REASON_LIMIT && rule->retry_after_us == RATION_NEVER)
        return rule->limit ? "never allows a request this large." : "allows no requests.";
    return rn_reasons[rule->reason].complaint;
}

const char *ration_decision_message(ration_decision *answer)
{
    rn_decision *decision = rn_decision_of(answer);
    if (answer->status != RATION_OK)
        return decision->error;
    if (answer->reason == RATION_REASON_EXPIRED)
        return "The ticket is spent, has run out or is not from here, so nothing was changed.";
    const rn_item *item = answer->reason ? decisive_item(decision) : NULL;
    if (!item)
        return NULL;
    if (item->rule && item->rule->message && rn_reasons[answer->reason].is_clients_doing &&
        !item->is_banned)
        return item->rule->message;

    GString *out = g_string_assign(decision->scratch, "The limit \"");
    g_string_append(out, item->answer.name);
    g_string_append(out, "\" ");
    g_string_append(out, complaint(item));
    if (answer->retry_after_us != RATION_NEVER)
        append_wait(out, answer->retry_after_us);
    return out->str;
}
