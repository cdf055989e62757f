#include "engine/decision.h"

ration_decision *ration_decision_new(ration_engine *engine)
{
    rn_decision *decision = g_new0(rn_decision, 1);
    decision->engine = engine;
    decision->selection = rn_selection_new();
    decision->ticket = g_string_new(NULL);
    decision->scratch = g_string_new(NULL);
    return &decision->answer;
}

void ration_decision_free(ration_decision *answer)
{
    if (!answer)
        return;
    rn_decision *decision = rn_decision_of(answer);
    ration_decision_clear(answer);
    rn_selection_free(decision->selection);
    g_string_free(decision->ticket, TRUE);
    g_string_free(decision->scratch, TRUE);
    g_free(decision->parts);
    g_free(decision->lock_order);
    g_free(decision->remote_claims);
    g_free(decision->jobs);
    g_free(decision);
}

void ration_decision_clear(ration_decision *answer)
{
    rn_decision *decision = rn_decision_of(answer);
    *answer = (ration_decision){0};
    rn_engine_leave(decision->generation);
    decision->generation = NULL;
    rn_override_set_leave(g_steal_pointer(&decision->overrides));
}

const ration_rule_decision *ration_decision_rule(const ration_decision *answer, size_t index)
{
    return index < answer->rule_count ? &((const rn_decision *)answer)->parts[index].answer : NULL;
}

void rn_decision_begin(rn_decision *decision)
{
    if (decision->generation != RN_RELAXED(decision->engine->current)) {
        rn_engine_leave(decision->generation);
        decision->generation = rn_engine_enter(decision->engine);
    }
    if (decision->overrides != RN_RELAXED(decision->engine->overrides.current)) {
        rn_override_set_leave(decision->overrides);
        decision->overrides = rn_overrides_enter(&decision->engine->overrides);
    }
    decision->selection->hints = decision->generation->hints;
    decision->selection->keeps_unlimited = decision->overrides != NULL;
    decision->answer.status = RATION_OK;
    decision->part_count = 0;
    decision->holds_slots = decision->needs_redis = decision->vetoed = decision->fell_back = false;
}

void rn_decision_reserve(rn_decision *decision, size_t part_count)
{
    if (part_count <= decision->part_capacity)
        return;
    decision->part_capacity = part_count;
    decision->parts = g_renew(rn_part, decision->parts, part_count);
    decision->lock_order = g_renew(rn_claim *, decision->lock_order, part_count);
    if (!decision->engine->remote)
        return;
    decision->remote_claims = g_renew(rn_script_claim *, decision->remote_claims, part_count);
    decision->jobs = g_renew(rn_remote_job, decision->jobs, part_count);
}

static rn_source source_of(const ration_engine *engine, const rn_rule *rule)
{
    if (!engine->remote || rule->sharing == RN_SHARING_LOCAL)
        return RN_FROM_MEMORY;
    return engine->keeper && rule->sharing == RN_SHARING_LEASE ? RN_FROM_LEASE : RN_FROM_REDIS;
}

static rn_part *add(rn_decision *decision, const rn_rule *rule, rn_counter *counter, uint64_t cost)
{
    rn_part *part = &decision->parts[decision->part_count++];
    part->rule = rule;
    part->override = NULL;
    part->counter = counter;
    part->source = source_of(decision->engine, rule);
    part->claim.table = counter->table;
    part->claim.cost = cost;
    part->claim.block_for = rule->block_for_us;
    part->claim.shadow = rule->shadow || decision->engine->shadow;
    part->claim.allow_when_full = rule->allow_when_full;
    return part;
}

rn_part *rn_decision_add(rn_decision *decision, const rn_rule *rule, const rn_tier *tier,
                         uint64_t cost)
{
    rn_part *part = add(decision, rule, decision->generation->counters[rule->index], cost);
    part->tier = tier;
    part->claim.limit = &tier->limit;
    return part;
}

rn_part *rn_decision_add_direct(rn_decision *decision, const rn_direct *direct)
{
    rn_part *part = add(decision, &direct->counter->direct_rule, direct->counter, direct->cost);
    part->tier = NULL;
    part->own_limit = direct->limit;
    part->claim.limit = &part->own_limit;
    part->claim.shadow |= direct->shadow;
    return part;
}

bool rn_decision_is_denied(const rn_decision *decision, unsigned sources)
{
    for (size_t i = 0; i < decision->part_count; i++) {
        const rn_part *part = &decision->parts[i];
        if (sources & 1U << part->source && part->claim.reason && !part->claim.shadow)
            return true;
    }
    return false;
}

void rn_decision_fail(rn_decision *decision, ration_status status, const char *error)
{
    decision->answer = (ration_decision){.status = status, .retry_after_us = RATION_NEVER};
    decision->error = error;
}

static void describe(rn_part *part)
{
    const rn_claim *claim = &part->claim;
    part->answer = (ration_rule_decision){.name = part->rule->name,
                                          .algorithm = part->rule->algorithm,
                                          .shadow = claim->shadow,
                                          .allowed = claim->reason == RATION_REASON_NONE,
                                          .reason = claim->reason,
                                          .limit = claim->limit->count,
                                          .burst = claim->limit->burst,
                                          .period_us = claim->limit->period,
                                          .remaining = (int64_t)claim->outcome.remaining,
                                          .retry_after_us = claim->outcome.retry_after,
                                          .reset_after_us = claim->outcome.reset_after};
}

void rn_decision_sum_up(rn_decision *decision)
{
    /* Read as unsigned, RATION_UNLIMITED is the most remaining and RATION_NEVER the longest wait.
     */
    uint64_t remaining = (uint64_t)RATION_UNLIMITED;
    uint64_t retry_after_us = 0;
    ration_decision answer = {.rule_count = decision->part_count, .fell_back = decision->fell_back};
    for (size_t i = 0; i < decision->part_count; i++) {
        rn_part *part = &decision->parts[i];
        describe(part);
        const rn_claim *claim = &part->claim;
        if (claim->shadow)
            continue;
        remaining = RN_MIN(remaining, claim->outcome.remaining);
        retry_after_us = RN_MAX(retry_after_us, (uint64_t)claim->outcome.retry_after);
        answer.reason = RN_MAX(answer.reason, claim->reason);
        answer.reset_after_us = RN_MAX(answer.reset_after_us, claim->outcome.reset_after);
        answer.delay_us = RN_MAX(answer.delay_us, claim->outcome.delay);
        answer.degraded |= claim->outcome.degraded;
        answer.uncounted |= claim->uncounted;
    }
    answer.remaining = (int64_t)remaining;
    answer.retry_after_us = (int64_t)retry_after_us;
    answer.allowed = answer.reason == RATION_REASON_NONE;
    if (!answer.allowed) {
        answer.delay_us = 0;
        answer.degraded = answer.uncounted = false;
    }
    decision->answer = answer;
}
