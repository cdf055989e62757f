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
    rn_limit *limit = &item->claim.limit;
    set_limit(item, override->count,
              rn_override_burst(override, item->tier && item->tier->unlimited ? NULL : limit));
    if (item->rule && rn_is_bucket(item->rule->algorithm))
        rn_limit_set_period(limit, item->rule, override->period);
    item->claim.options.revision = override->created_us;
}

/* A bare count moves the burst as an override does. */
static void set_key_limit(rn_item *item, const rn_key_terms *terms)
{
    rn_limit *limit = &item->claim.limit;
    uint64_t count = terms->rate.count;
    if (terms->has_limit && terms->rate.period_us) {
        set_limit(item, count, count);
        rn_limit_set_period(limit, item->rule, terms->rate.period_us);
    } else if (terms->has_limit) {
        rn_override_effect effect = {.count = count, .period = limit->period};
        set_limit(item, count, rn_override_burst(&effect, item->tier->unlimited ? NULL : limit));
    }
    if (terms->burst && limit->count)
        limit->burst = terms->burst;
}

static void set_anchor(rn_item *item, const rn_key_terms *terms)
{
    if (!terms->has_anchor)
        return;
    item->claim.limit.has_anchor = true;
    item->claim.limit.anchor = terms->anchor_us;
}

/* Tiers move in proportion. */
static void adapt(rn_item *item)
{
    const rn_limit *limit = &item->claim.limit;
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

/* No store knows of soft limits. It gets one that nothing reaches; a bucket keeps its rate. */
static void soften(rn_decision *decision, rn_item *item)
{
    rn_limit *limit = &item->claim.limit;
    rn_options *options = &item->claim.options;
    item->is_soft = decision->has_extras = true;
    item->stated.count = limit->count;
    item->stated.burst = limit->burst;
    limit->count = rn_is_bucket(item->rule->algorithm) ? MAX(limit->count, 1) : RN_MAX_USED;
    limit->burst = RN_MAX_USED;
    limit->max_delay = 0;
    limit->delay_bounds_queue = false;
    options->block_for = 0;
    options->may_lease = false;
    options->allow_when_full = true;
    options->on_store_error = item->rule->on_store_error;
}

void rn_terms_conclude(rn_decision *decision)
{
    RN_EACH_ITEM (item, decision) {
        if (!item->is_soft)
            continue;
        rn_outcome *outcome = &item->claim.answer.outcome;
        item->claim.limit.count = item->stated.count;
        item->claim.limit.burst = item->stated.burst;
        if (item->claim.answer.reason && item->claim.answer.reason != RATION_REASON_EXPIRED)
            continue;
        rn_finish(&item->claim.limit, outcome->used, 1, outcome);
        outcome->degraded |= outcome->used > item->stated.burst;
        outcome->delay = 0;
    }
}

/* An override and a tier of 0 win over the limit that an attribute holds. */
static bool takes_key_limit(const rn_tier *tier, const rn_override_effect *override)
{
    return (!override || override->kind != RATION_OVERRIDE_LIMIT) &&
           (tier->unlimited || tier->limit.count > 0 || !tier->match);
}

/* A ban only denies, and neither it nor an exemption keeps a reset or pause from the counter. */
static bool takes_part(ration_op op, bool is_unlimited, const rn_override_effect *override)
{
    if (!override || op == RATION_RESET || op == RATION_PAUSE)
        return !is_unlimited || (override && override->kind == RATION_OVERRIDE_LIMIT);
    if (override->kind == RATION_OVERRIDE_BAN)
        return !is_unlimited || rn_may_deny(op);
    return override->kind == RATION_OVERRIDE_LIMIT;
}

static rn_item *refuse(rn_decision *decision)
{
    rn_decision_fail(decision, RATION_ERROR_REQUEST, decision->selection->error);
    return NULL;
}

rn_item *rn_terms_add_changed(rn_decision *decision, rn_selected *selected)
{
    const rn_rule *rule = selected->rule;
    const rn_tier *tier = selected->tier;
    uint64_t scope = decision->generation->counters[rule->index]->override_scope;
    rn_override_id id;
    rn_override_effect found;
    bool has_override =
        decision->has_overrides && rn_override_find(&decision->engine->overrides.index, rule, scope,
                                                    selected->key, decision->now_us, &id, &found);
    const rn_override_effect *override = has_override ? &found : NULL;
    bool is_banned = has_override && found.kind == RATION_OVERRIDE_BAN && rn_may_deny(decision->op);
    rn_key_terms terms = {0};
    if (rn_has_key_terms(rule) && !rn_select_terms(decision->selection, selected, &terms))
        return refuse(decision);
    bool has_own_limit = takes_key_limit(tier, override);
    bool is_unlimited = has_own_limit && terms.has_limit ? terms.rate.unlimited : tier->unlimited;
    decision->has_extras |= rn_has_ledger(rule);
    decision->has_annexes |= rn_has_annex(rule);
    if (!takes_part(decision->op, is_unlimited, override)) {
        const rn_operation *operation = rn_operation_of(decision->op);
        selected->is_free = rule->history && operation->has_cost && operation->changes_use;
        return NULL;
    }
    if (tier->unlimited && !is_banned && !rn_select_cost(decision->selection, selected))
        return refuse(decision);

    rn_item *item = rn_decision_add_rule(decision, rule, tier, selected->cost);
    set_anchor(item, &terms);
    if (has_own_limit && !is_unlimited)
        set_key_limit(item, &terms);
    if (is_banned) {
        ban(item, found.expires_us - decision->now_us);
    } else if (has_override && found.kind == RATION_OVERRIDE_LIMIT) {
        override_limit(item, override);
        item->has_network_limit = id.scope != scope;
    } else if (rn_is_adaptive(rule)) {
        adapt(item);
    }
    if (tier->soft && !is_banned)
        soften(decision, item);
    return item;
}

rn_item *rn_terms_add_free(rn_decision *decision, rn_selected *selected)
{
    rn_key_terms terms;
    if (!rn_select_terms(decision->selection, selected, &terms) ||
        (selected->tier->unlimited && !rn_select_cost(decision->selection, selected)))
        return refuse(decision);
    rn_item *item = rn_decision_add_rule(decision, selected->rule, selected->tier, selected->cost);
    set_anchor(item, &terms);
    item->is_free = true;
    item->claim.options = (rn_options){.shadow = true, .durable = selected->rule->durable};
    return item;
}

bool rn_terms_find_limit(const rn_decision *decision, const rn_rule *rule, const rn_digest *key,
                         rn_override_effect *found)
{
    rn_override_id id = {decision->generation->counters[rule->index]->override_scope, *key};
    return decision->has_overrides &&
           rn_override_find_id(&decision->engine->overrides.index, &id, rn_override_period(rule),
                               decision->now_us, found) &&
           found->kind == RATION_OVERRIDE_LIMIT;
}

void rn_terms_change_returned(rn_decision *decision, rn_item *item)
{
    rn_override_effect override;
    if (rn_terms_find_limit(decision, item->rule, &item->claim.digest, &override))
        override_limit(item, &override);
    else if (rn_is_adaptive(item->rule) && !rn_has_key_terms(item->rule) &&
             !item->has_network_limit)
        adapt(item);
    if (item->tier->soft && item->rule->reserve_for_us)
        soften(decision, item);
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
