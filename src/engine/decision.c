#include "engine/decision.h"

#include "engine/reason.h"

static void init(rn_decision *decision, ration_engine *engine)
{
    *decision = (rn_decision){.engine = engine,
                              .selection = rn_selection_new(),
                              .ticket = g_string_new(NULL),
                              .tenants = g_string_new(NULL),
                              .keys = g_string_new(NULL),
                              .scratch = g_string_new(NULL),
                              .label = g_string_new(NULL)};
}

static void destroy(rn_decision *decision)
{
    ration_decision_clear(&decision->answer);
    rn_selection_free(decision->selection);
    g_string_free(decision->ticket, TRUE);
    g_string_free(decision->tenants, TRUE);
    g_string_free(decision->keys, TRUE);
    g_string_free(decision->scratch, TRUE);
    g_string_free(decision->label, TRUE);
    g_free(decision->annexes);
    g_free(decision->items);
    g_free(decision->progress.jobs);
}

ration_decision *ration_decision_new(ration_engine *engine)
{
    rn_decision *decision = g_new(rn_decision, 1);
    init(decision, engine);
    return &decision->answer;
}

void ration_decision_free(ration_decision *answer)
{
    if (answer)
        destroy(rn_decision_of(answer));
    g_free(answer);
}

size_t rn_item_size(const ration_engine *engine)
{
    return sizeof(rn_item) + rn_progress_size(engine);
}

void ration_decision_trim(ration_decision *answer, size_t most_bytes)
{
    rn_decision *decision = rn_decision_of(answer);
    size_t room = decision->annex_capacity * sizeof(rn_item_annex) +
                  decision->item_capacity * rn_item_size(decision->engine) +
                  rn_selection_room(decision->selection) + decision->ticket->allocated_len +
                  decision->keys->allocated_len + decision->scratch->allocated_len +
                  decision->label->allocated_len + decision->tenants->allocated_len;
    if (room <= most_bytes)
        return;
    destroy(decision);
    init(decision, decision->engine);
}

void ration_decision_clear(ration_decision *answer)
{
    rn_decision *decision = rn_decision_of(answer);
    *answer = (ration_decision){0};
    rn_engine_leave(decision->generation);
    decision->generation = NULL;
}

size_t ration_decision_size(const ration_decision *answer)
{
    const rn_decision *decision = (const rn_decision *)answer;
    size_t annex_size = decision->has_annexes ? sizeof(rn_item_annex) : 0;
    return sizeof *decision +
           MAX(answer->rule_count, 1) * (rn_item_size(decision->engine) + annex_size);
}

const ration_rule_decision *ration_decision_rule(const ration_decision *answer, size_t index)
{
    return index < answer->rule_count ? &((const rn_decision *)answer)->items[index].answer : NULL;
}

bool ration_decision_detail(const ration_decision *answer, size_t index, ration_rule_detail *detail)
{
    if (index >= answer->rule_count)
        return false;
    const rn_item *item = &((const rn_decision *)answer)->items[index];
    const rn_claim *claim = &item->claim;
    *detail = (ration_rule_detail){.rule_index = item->rule ? item->rule->index : RATION_DIRECT,
                                   .tier_index =
                                       item->rule ? (size_t)(item->tier - item->rule->tiers) : 0,
                                   .key = claim->key,
                                   .key_hash = rn_claim_hash(claim),
                                   .cost = claim->cost,
                                   .delay_us = claim->answer.outcome.delay,
                                   .degraded = claim->answer.outcome.degraded,
                                   .uncounted = claim->answer.uncounted,
                                   .fell_back = item->fell_back};
    if (rn_is_fair(claim->options.annex)) {
        detail->tenant_hash = rn_tenant_hash(&claim->options.annex->fair, detail->key_hash);
        detail->weight = claim->options.annex->fair.weight;
    }
    return true;
}

const ration_policy *ration_decision_policy(const ration_decision *answer)
{
    return answer->rule_count ? ((const rn_decision *)answer)->generation->policy : NULL;
}

int64_t ration_decision_refill_after_us(const ration_decision *answer, size_t index)
{
    if (index >= answer->rule_count)
        return RATION_NEVER;
    const rn_decision *decision = (const rn_decision *)answer;
    const rn_claim *claim = &decision->items[index].claim;
    const rn_outcome *outcome = &claim->answer.outcome;
    const rn_algorithm *algorithm = claim->counter->algorithm;
    if (claim->answer.reason)
        return outcome->retry_after;
    bool may_be_blocked = outcome->is_paused || (claim->options.block_for && !outcome->remaining &&
                                                 !rn_may_deny(decision->op));
    bool is_of_a_share = claim->answer.failure == RN_STOOD_IN;
    if (is_of_a_share && claim->answer.refill_us && !decision->items[index].is_soft)
        return claim->answer.refill_us;
    if (!algorithm->refill_after || may_be_blocked || is_of_a_share || !claim->limit.count ||
        decision->items[index].is_soft || outcome->remaining >= claim->limit.burst)
        return outcome->reset_after;
    return algorithm->refill_after(&claim->limit, decision->op, outcome);
}

void rn_decision_begin(rn_decision *decision)
{
    if (decision->generation != RN_RELAXED(decision->engine->current)) {
        rn_engine_leave(decision->generation);
        decision->generation = rn_engine_enter(decision->engine);
    }
    decision->has_overrides = rn_has_overrides(&decision->engine->overrides.index);
    decision->selection->lacks_tables = decision->awaits_tables =
        rn_tables_are_awaited(&decision->engine->tables, decision->generation->policy);
    decision->selection->hints = decision->generation->hints;
    decision->selection->keeps_unlimited = decision->has_overrides;
    decision->answer.status = RATION_OK;
    decision->item_count = decision->any_of_count = 0;
    decision->has_extras = decision->has_annexes = decision->has_ticket = decision->hashes_later =
        false;
    decision->memo_item = NULL;
}

void rn_decision_grow(rn_decision *decision, size_t item_count)
{
    decision->item_capacity = item_count = MAX(item_count, 1);
    decision->items = g_renew(rn_item, decision->items, item_count);
    rn_progress_reserve(&decision->progress, decision->engine, item_count);
}

void rn_decision_fail(rn_decision *decision, ration_status status, const char *error)
{
    decision->answer = (ration_decision){.status = status, .retry_after_us = RATION_NEVER};
    decision->error = error;
}

static inline void describe(rn_item *item, bool has_say)
{
    const rn_claim *claim = &item->claim;
    const rn_outcome *outcome = &claim->answer.outcome;
    item->answer = (ration_rule_decision){.name = claim->counter->name,
                                          .algorithm = claim->counter->algorithm->id,
                                          .shadow = !has_say,
                                          .allowed = claim->answer.reason == RATION_REASON_NONE,
                                          .reason = claim->answer.reason,
                                          .limit = claim->limit.count,
                                          .burst = claim->limit.burst,
                                          .period_us = claim->limit.period,
                                          .remaining = (int64_t)outcome->remaining,
                                          .retry_after_us = outcome->retry_after,
                                          .reset_after_us = outcome->reset_after,
                                          .used = outcome->used};
}

/* If every any-of claim denies, the one that frees up first speaks for them. Else none does. */
static const rn_item *any_of_speaker(const rn_decision *decision)
{
    const rn_item *first = NULL;
    RN_EACH_ITEM (item, decision) {
        const rn_claim *claim = &item->claim;
        if (!claim->options.any_of || claim->options.shadow)
            continue;
        if (!claim->answer.reason)
            return NULL;
        if (!first || (uint64_t)claim->answer.outcome.retry_after <
                          (uint64_t)first->claim.answer.outcome.retry_after)
            first = item;
    }
    return first;
}

/* Read as unsigned, RATION_UNLIMITED is the most remaining and RATION_NEVER the longest wait. */
RN_ALWAYS_INLINE void sum_up(rn_decision *decision, size_t count, bool has_any_of)
{
    uint64_t remaining = (uint64_t)RATION_UNLIMITED;
    uint64_t retry_after_us = 0;
    ration_decision answer = {.rule_count = count};
    const rn_item *speaker = has_any_of ? any_of_speaker(decision) : NULL;
    if (has_any_of)
        decision->any_of_denies = speaker != NULL;
    for (size_t i = 0; i < count; i++) {
        rn_item *item = &decision->items[i];
        const rn_claim *claim = &item->claim;
        const rn_outcome *outcome = &claim->answer.outcome;
        bool has_say =
            !claim->options.shadow && (!has_any_of || !claim->options.any_of || item == speaker);
        describe(item, has_say);
        answer.fell_back |= item->fell_back;
        if (!has_say)
            continue;
        remaining = RN_MIN(remaining, outcome->remaining);
        retry_after_us = RN_MAX(retry_after_us, (uint64_t)outcome->retry_after);
        if (claim->answer.reason &&
            rn_reasons[claim->answer.reason].rank > rn_reasons[answer.reason].rank)
            answer.reason = claim->answer.reason;
        answer.reset_after_us = RN_MAX(answer.reset_after_us, outcome->reset_after);
        answer.delay_us = RN_MAX(answer.delay_us, claim->options.peeks ? 0 : outcome->delay);
        answer.degraded |= outcome->degraded;
        answer.uncounted |= claim->answer.uncounted;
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

void rn_decision_sum_up(rn_decision *decision)
{
    if (decision->any_of_count)
        sum_up(decision, decision->item_count, true);
    else if (decision->item_count == 1)
        sum_up(decision, 1, false);
    else
        sum_up(decision, decision->item_count, false);
}
