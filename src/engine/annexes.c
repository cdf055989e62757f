#include "engine/annexes.h"

static rn_table *table_of(const ration_counter *counter, rn_side side)
{
    return counter->sides[side] ? counter->sides[side]->stored.table : NULL;
}

rn_annex *rn_annex_add(rn_decision *decision, rn_item *item)
{
    if (decision->annex_capacity < decision->item_capacity) {
        decision->annex_capacity = decision->item_capacity;
        decision->annexes = g_renew(rn_item_annex, decision->annexes, decision->annex_capacity);
    }
    decision->has_annexes = true;
    const rn_rule *rule = item->rule;
    const ration_counter *counter = rn_counter_of(&item->claim);
    rn_annex *annex = item->claim.options.annex = &decision->annexes[item - decision->items].stored;
    memset(annex, 0, offsetof(rn_annex, details));
    annex->growth = item->claim.options.block_for ? rule->growth : NULL;
    if (rule->reserve_for_us)
        annex->reserve = (rn_reserve_terms){rule->reserve_for_us, table_of(counter, RN_BOOKS),
                                            .reservations = table_of(counter, RN_RESERVATIONS)};
    if (rule->fair_by)
        annex->fair = (rn_fair_terms){.has_estimates = rule->reserve_for_us > 0,
                                      .shares = table_of(counter, RN_SHARES),
                                      .tenants = table_of(counter, RN_TENANTS),
                                      .slots = table_of(counter, RN_TENANT_SLOTS)};
    return annex;
}

/* In a shared store it must be the same on every node. In memory the keyed hash is cheaper. */
static rn_hold_id name_value(const rn_decision *decision, const rn_item *item, ration_text value)
{
    if (item->place == RN_LOCAL)
        return (rn_hold_id){{rn_fingerprint_of(decision->engine, value), 1}};
    rn_hold_id name;
    memcpy(&name, rn_digest_of(value).bytes, sizeof name);
    return name;
}

static bool add_tenant(rn_decision *decision, rn_item *item)
{
    uint64_t weight;
    if (!rn_select_weight(decision->selection, item->rule, item->tier, &weight))
        return false;
    rn_address room;
    ration_text name = rn_select_tenant(decision->selection, item->rule->fair_by, &room);
    rn_item_annex *annex = (void *)item->claim.options.annex;
    annex->stored.fair.weight = (uint32_t)weight;
    annex->stored.fair.tenant = GUINT64_FROM_LE(name_value(decision, item, name).words[0]);
    annex->tenant_start = decision->tenants->len;
    annex->tenant_size = name.size;
    g_string_append_len(decision->tenants, name.data, (gssize)name.size);
    return true;
}

/* It matters until the bucket has filled for whichever tier may ask for the key. */
static rn_pause pause_of(const rn_item *item, int64_t length_us)
{
    const rn_algorithm *algorithm = item->claim.counter->algorithm;
    rn_pause pause = rn_pause_until(algorithm, &item->claim.limit, length_us);
    for (size_t i = 0; i < item->rule->tier_count; i++) {
        int64_t refill = rn_pause_until(algorithm, &item->rule->tiers[i].limit, 0).refill;
        pause.refill = MAX(pause.refill, refill);
    }
    return pause;
}

/* Nodes of format 1 cannot read a key that is paused or counts its blocks, and would count alone.
 */
static bool has_older_nodes(const rn_decision *decision, const rn_item *item)
{
    rn_store *store = decision->engine->stores[item->place];
    ration_store_health health = {0};
    if (item->place == RN_SHARED)
        store->type->check_health(store, &health);
    return health.has_older_nodes;
}

void rn_annexes_plan(rn_decision *decision, const ration_request *request)
{
    bool has_cost = rn_operation_of(request->op)->has_cost;
    g_string_truncate(decision->tenants, 0);
    RN_EACH_ITEM (item, decision) {
        const rn_rule *rule = item->rule;
        if (!rule || !item->is_open || (!rn_has_annex(rule) && !rn_takes_duration(request->op)))
            continue;
        rn_annex *annex = rn_annex_add(decision, item);
        rn_address room;
        if (rn_takes_duration(request->op) && request->duration_us)
            annex->pause = pause_of(item, request->duration_us);
        decision->has_ticket |= request->op == RATION_CHECK && rule->reserve_for_us;
        if (annex->growth && has_older_nodes(decision, item))
            annex->growth = NULL;
        if (annex->pause.end && has_older_nodes(decision, item)) {
            rn_decision_fail(
                decision, RATION_ERROR_STORE,
                "a node of Ration 1.0 shares this store and cannot be paused, so nothing "
                "was changed; upgrade it first");
            return;
        }
        if (rule->of)
            annex->value =
                name_value(decision, item, rn_select_value(decision->selection, rule->of, &room));
        if (rule->fair_by && has_cost && !add_tenant(decision, item)) {
            rn_decision_fail(decision, RATION_ERROR_REQUEST, decision->selection->error);
            return;
        }
    }
}
