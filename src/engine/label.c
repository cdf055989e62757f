/* A decision's keys, for people and for overrides. */
#include "engine/decision.h"
#include "policy/key_text.h"

static bool is_secret(const ration_policy *policy, ration_text name)
{
    for (guint i = 0; i < policy->attributes->len; i++) {
        const rn_attribute *attribute = policy->attributes->pdata[i];
        if (attribute->secret && rn_text_equal(attribute->name, name))
            return true;
    }
    return false;
}

static void append_direct_key(GString *out, const ration_policy *policy, const rn_claim *claim)
{
    ration_attribute parts[RATION_MAX_KEY_PARTS];
    parts[0] = (ration_attribute){ration_text_of("key"), claim->key};
    ration_key_reader *read_key = rn_counter_of(claim)->read_key;
    size_t count = read_key ? read_key(claim->key, parts) : 1;
    for (size_t i = 0; i < count; i++) {
        g_string_append(out, i ? " " : "");
        rn_value_append_text(out, &(rn_attribute){0}, parts[i].name);
        g_string_append_c(out, '=');
        rn_value_append_text(out, &(rn_attribute){.secret = is_secret(policy, parts[i].name)},
                             parts[i].value);
    }
}

const char *ration_decision_key_label(ration_decision *answer, size_t index)
{
    if (index >= answer->rule_count)
        return NULL;
    rn_decision *decision = rn_decision_of(answer);
    const rn_item *item = &decision->items[index];
    GString *out = g_string_truncate(decision->label, 0);
    if (!item->rule)
        append_direct_key(out, decision->generation->policy, &item->claim);
    else if (!rn_takes_ticket(decision->op))
        rn_key_append_text(out, item->rule, item->claim.key);
    return out->str;
}

const char *ration_decision_key_id(ration_decision *answer, size_t index)
{
    rn_decision *decision = rn_decision_of(answer);
    if (index >= answer->rule_count || !decision->items[index].rule ||
        rn_takes_ticket(decision->op))
        return NULL;
    const rn_claim *claim = &decision->items[index].claim;
    rn_override_id id = {rn_counter_of(claim)->override_scope, rn_digest_of(claim->key)};
    return g_string_assign(decision->label, rn_override_id_write(&id).text)->str;
}
