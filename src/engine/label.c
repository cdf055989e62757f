/* A decision's keys, for people and for overrides. */
#include "engine/decision.h"
#include "policy/key_text.h"

const char *ration_decision_key_label(ration_decision *answer, size_t index)
{
    if (index >= answer->rule_count)
        return NULL;
    rn_decision *decision = rn_decision_of(answer);
    const rn_item *item = &decision->items[index];
    GString *out = g_string_truncate(decision->label, 0);
    ration_attribute parts[RATION_MAX_KEY_PARTS];
    if (!item->rule)
        rn_parts_append_text(out, decision->generation->policy, parts,
                             rn_read_direct_key(&item->claim, parts));
    else if (!rn_takes_ticket(decision->op))
        rn_key_append_text(out, item->rule, item->claim.key);
    return out->str;
}

const char *ration_decision_tenant_label(ration_decision *answer, size_t index)
{
    rn_decision *decision = rn_decision_of(answer);
    if (index >= answer->rule_count || rn_takes_ticket(decision->op) ||
        !rn_is_fair(decision->items[index].claim.options.annex))
        return NULL;
    const rn_item *item = &decision->items[index];
    const rn_item_annex *annex = (const void *)item->claim.options.annex;
    rn_value_append_text(
        g_string_truncate(decision->label, 0), item->rule->fair_by,
        (ration_text){decision->tenants->str + annex->tenant_start, annex->tenant_size});
    return decision->label->str;
}

rn_override_id rn_item_key_id(const rn_item *item)
{
    uint64_t scope = rn_counter_of(&item->claim)->override_scope;
    if (item->rule)
        return (rn_override_id){scope, rn_digest_of(item->claim.key)};
    ration_attribute parts[RATION_MAX_KEY_PARTS];
    return rn_direct_key_id(scope, parts, rn_read_direct_key(&item->claim, parts));
}

const char *ration_decision_key_id(ration_decision *answer, size_t index)
{
    rn_decision *decision = rn_decision_of(answer);
    if (index >= answer->rule_count || rn_takes_ticket(decision->op))
        return NULL;
    rn_override_id id = rn_item_key_id(&decision->items[index]);
    return g_string_assign(decision->label, rn_override_id_write(&id).text)->str;
}
