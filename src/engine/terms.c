#include "engine/terms.h"

static rn_goal goal_of(const rn_rule *rule)
{
    return (rn_goal){rule->adaptive.min_count, rn_own_terms(rule)->limit.count,
                     rule->adaptive.target_us};
}

uint64_t rn_current_count(const rn_rule *rule, const rn_counter *counter)
{
    rn_goal goal = goal_of(rule);
    return rn_is_adaptive(rule) ? rn_controller_count(&counter->controller, &goal) : goal.max_count;
}

/* A lease belongs to a tier's limit, so a key under any other is decided exactly. */
static void set_limit(rn_part *part, uint64_t count, uint64_t burst)
{
    part->own_limit = part->tier->limit;
    part->own_limit.count = count;
    part->own_limit.burst = rn_is_bucket(part->rule->algorithm) ? burst : count;
    part->claim.limit = &part->own_limit;
    if (part->source == RN_FROM_LEASE)
        part->source = RN_FROM_REDIS;
}

/* Tiers move in proportion. */
static void adapt(rn_part *part)
{
    const rn_limit *limit = &part->tier->limit;
    rn_wide scaled = (rn_wide)limit->count * rn_current_count(part->rule, part->counter);
    set_limit(part, (uint64_t)rn_divide_up(scaled, rn_own_terms(part->rule)->limit.count),
              limit->burst);
}

static void ban(rn_decision *decision, rn_part *part, int64_t left_us)
{
    part->source = RN_FROM_NOWHERE;
    part->claim.reason = RATION_REASON_BLOCKED;
    part->claim.outcome = (rn_outcome){.retry_after = left_us, .reset_after = left_us};
    part->claim.uncounted = false;
    decision->vetoed |= !part->claim.shadow;
}

/* A ban only denies, and neither it nor an exemption keeps a reset from the counter. */
static bool takes_part(ration_op op, const rn_tier *tier, const rn_override *override)
{
    if (!override || op == RATION_RESET)
        return !tier->unlimited || (override && override->kind == RN_OVERRIDE_LIMIT);
    if (override->kind == RN_OVERRIDE_BAN)
        return !tier->unlimited || rn_may_deny(op);
    return override->kind == RN_OVERRIDE_LIMIT;
}

rn_part *rn_terms_add_changed(rn_decision *decision, rn_selected *item)
{
    const rn_rule *rule = item->rule;
    uint64_t scope = decision->generation->counters[rule->index]->override_scope;
    const rn_override *override =
        rn_override_set_find(decision->overrides, rule, scope, item->key, decision->now_us);
    if (!takes_part(decision->op, item->tier, override))
        return NULL;
    bool has_limit = override && override->kind == RN_OVERRIDE_LIMIT;
    if (item->tier->unlimited && has_limit && !rn_select_cost(decision->selection, item)) {
        rn_decision_fail(decision, RATION_ERROR_REQUEST, decision->selection->error);
        return NULL;
    }
    rn_part *part = rn_decision_add(decision, rule, item->tier, item->cost);
    part->override = override;
    if (has_limit)
        set_limit(part, override->count, rn_override_burst(override, item->tier));
    else if (override && override->kind == RN_OVERRIDE_BAN && rn_may_deny(decision->op))
        ban(decision, part, override->expires_us - decision->now_us);
    else if (rn_is_adaptive(rule))
        adapt(part);
    return part;
}

const rn_override *rn_terms_find_limit(const rn_decision *decision, const rn_rule *rule,
                                       const rn_digest *key)
{
    rn_override_id id = {decision->generation->counters[rule->index]->override_scope, *key};
    const rn_override *found =
        rn_override_set_get(decision->overrides, rule, &id, decision->now_us);
    return found && found->kind == RN_OVERRIDE_LIMIT ? found : NULL;
}

void rn_terms_change_released(const rn_decision *decision, rn_part *part)
{
    part->override = rn_terms_find_limit(decision, part->rule, &part->remote.digest);
    if (part->override)
        set_limit(part, part->override->count, rn_override_burst(part->override, part->tier));
    else if (rn_is_adaptive(part->rule))
        adapt(part);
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
