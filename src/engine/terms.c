#include "engine/terms.h"

static rn_goal goal_of(const rn_rule *rule)
{
    return (rn_goal){rule->adaptive.min_count, rn_own_terms(rule)->limit.count,
                     rule->adaptive.target_us};
}

uint64_t rn_current_count(const rn_rule *rule, const ration_counter *counter)
{
    rn_goal goal = goal_of(rule);
    return rn_is_adaptive(rule) ? rn_controller_count(&counter->controller, &goal) : goal.max_count;
}

static void set_limit(rn_item *item, uint64_t count, uint64_t burst)
{
    item->claim.limit.count = count;
    item->claim.limit.burst = item->claim.counter->algorithm->is_bucket ? burst : count;
}

static void override_limit(rn_item *item, const rn_override_effect *override)
{
    const rn_limit *usual = item->tier && item->tier->unlimited ? NULL : &item->claim.limit;
    set_limit(item, override->count, rn_override_burst(override, usual));
    item->claim.options.revision = override->created_us;
}

/* Tiers move in proportion. */
static void adapt(rn_item *item)
{
    const rn_limit *limit = &item->tier->limit;
    rn_wide scaled =
        (rn_wide)limit->count * rn_current_count(item->rule, rn_counter_of(&item->claim));
    set_limit(item, (uint64_t)rn_divide_up(scaled, rn_own_terms(item->rule)->limit.count),
              limit->burst);
}

static void ban(rn_item *item, int64_t left_us)
{
    rn_item_answer(item, (rn_answer){{.retry_after = left_us, .reset_after = left_us},
                                     .reason = RATION_REASON_BLOCKED});
    item->is_banned = true;
}

/* A ban only denies, and neither it nor an exemption keeps a reset from the counter. */
static bool takes_part(ration_op op, const rn_tier *tier, const rn_override_effect *override)
{
    if (!override || op == RATION_RESET)
        return !tier->unlimited || (override && override->kind == RATION_OVERRIDE_LIMIT);
    if (override->kind == RATION_OVERRIDE_BAN)
        return !tier->unlimited || rn_may_deny(op);
    return override->kind == RATION_OVERRIDE_LIMIT;
}

rn_item *rn_terms_add_changed(rn_decision *decision, rn_selected *selected)
{
    const rn_rule *rule = selected->rule;
    uint64_t scope = decision->generation->counters[rule->index]->override_scope;
    rn_override_effect found;
    bool has_override = rn_override_find(&decision->engine->overrides.index, scope, selected->key,
                                         rn_period_identity(rule), decision->now_us, &found);
    const rn_override_effect *override = has_override ? &found : NULL;
    if (!takes_part(decision->op, selected->tier, override))
        return NULL;
    bool has_limit = override && override->kind == RATION_OVERRIDE_LIMIT;
    if (selected->tier->unlimited && has_limit && !rn_select_cost(decision->selection, selected)) {
        rn_decision_fail(decision, RATION_ERROR_REQUEST, decision->selection->error);
        return NULL;
    }
    rn_item *item = rn_decision_add_rule(decision, rule, selected->tier, selected->cost);
    if (has_limit)
        override_limit(item, override);
    else if (override && override->kind == RATION_OVERRIDE_BAN && rn_may_deny(decision->op))
        ban(item, override->expires_us - decision->now_us);
    else if (rn_is_adaptive(rule))
        adapt(item);
    return item;
}

bool rn_terms_find_limit(const rn_decision *decision, const rn_rule *rule, const rn_digest *key,
                         rn_override_effect *found)
{
    rn_override_id id = {decision->generation->counters[rule->index]->override_scope, *key};
    return decision->has_overrides &&
           rn_override_find_id(&decision->engine->overrides.index, &id, rn_period_identity(rule),
                               decision->now_us, found) &&
           found->kind == RATION_OVERRIDE_LIMIT;
}

void rn_terms_change_released(const rn_decision *decision, rn_item *item)
{
    rn_override_effect override;
    if (rn_terms_find_limit(decision, item->rule, &item->claim.digest, &override))
        override_limit(item, &override);
    else if (rn_is_adaptive(item->rule))
        adapt(item);
}

bool rn_terms_find_direct(const rn_decision *decision, const rn_item *item,
                          rn_override_effect *found)
{
    if (!RN_RELAXED(*rn_counter_of(&item->claim)->override_count))
        return false;
    rn_override_id id = rn_item_key_id(item);
    return rn_override_find_id(&decision->engine->overrides.index, &id, RN_ANY_PERIOD,
                               decision->now_us, found) &&
           rn_override_convert(found, item->claim.limit.period);
}

/* An exempt key keeps its item, as callers find a direct limit's answer by its place. */
void rn_terms_change_direct(const rn_decision *decision, rn_item *item, bool is_unlimited)
{
    if (is_unlimited)
        item->claim.limit = (rn_limit){0};
    rn_override_effect override;
    bool is_found = rn_terms_find_direct(decision, item, &override);
    if (is_found && override.kind == RATION_OVERRIDE_BAN && rn_may_deny(decision->op))
        ban(item, override.expires_us - decision->now_us);
    else if (is_unlimited)
        rn_item_answer(item, (rn_answer){{.remaining = (uint64_t)RATION_UNLIMITED},
                                         .reason = RATION_REASON_NONE});
    else if (is_found && override.kind == RATION_OVERRIDE_LIMIT)
        override_limit(item, &override);
    else if (is_found && override.kind == RATION_OVERRIDE_EXEMPT && decision->op != RATION_RESET)
        rn_item_answer(item, (rn_answer){{.remaining = item->claim.limit.burst},
                                         .reason = RATION_REASON_NONE});
}

void rn_terms_learn(const rn_decision *decision, const ration_request *report)
{
    const rn_selection *selection = decision->selection;
    for (size_t i = 0; i < selection->count; i++) {
        const rn_rule *rule = selection->items[i].rule;
        if (!rn_is_adaptive(rule) || selection->items[i].tier->unlimited)
            continue;
        rn_goal goal = goal_of(rule);
        rn_controller_report(&decision->generation->counters[rule->index]->controller, &goal,
                             decision->now_us, report->latency_us, report->failed);
    }
}
