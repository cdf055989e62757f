#include "engine/fallback.h"

/* By that time the store has been tried again. */
static const rn_answer denial = {{.retry_after = G_USEC_PER_SEC}, .reason = RATION_REASON_STORE};

static void take_share(const rn_decision *decision, rn_item *item)
{
    rn_store *store = decision->engine->stores[item->place];
    ration_store_health health = {.node_count = 1};
    store->type->check_health(store, &health);
    rn_limit *limit = &item->claim.limit;
    limit->count = (uint64_t)rn_divide_up(limit->count, health.node_count);
    limit->burst = (uint64_t)rn_divide_up(limit->burst, health.node_count);
    item->claim.options.durable = false;
    item->place = RN_LOCAL;
    item->is_share = item->is_open = true;
}

static void answer_without_store(const rn_decision *decision, rn_item *item)
{
    rn_answer answer = {.uncounted = true};
    bool may_deny = rn_may_deny(decision->op);
    if (may_deny && !item->could_fit) { /* which takes no store to know */
        answer.reason = RATION_REASON_LIMIT;
        answer.outcome.retry_after = RATION_NEVER;
    } else if (item->on_store_error == RN_ON_ERROR_ALLOW) {
        answer.outcome.remaining = item->claim.limit.burst;
    } else if (may_deny) {
        answer = denial;
    }
    rn_item_answer(item, answer);
}

void rn_fallback_begin(const rn_decision *decision, rn_item *item)
{
    rn_claim *claim = &item->claim;
    item->fell_back = true;
    item->could_fit = !rn_never_fits(&claim->limit, claim->cost);
    if (claim->answer.failure == RN_UNSAVED) {
        if (decision->op == RATION_CHECK && claim->receipt.cost &&
            item->on_store_error == RN_ON_ERROR_DENY)
            claim->answer = denial;
    } else if (item->on_store_error == RN_ON_ERROR_LOCAL) {
        take_share(decision, item);
    } else {
        answer_without_store(decision, item);
    }
}

void rn_fallback_end(const rn_decision *decision, rn_item *item)
{
    rn_answer *answer = &item->claim.answer;
    if (answer->outcome.retry_after == RATION_NEVER && item->could_fit)
        *answer = denial; /* too large only for this node's share */
    answer->uncounted |= !rn_may_deny(decision->op);
}

void rn_fallback_clear(const rn_decision *decision, const rn_item *item)
{
    const rn_operation *op = rn_operation_of(decision->op);
    if (!op->gives_back || op->has_cost)
        return;
    rn_claim claim = item->claim;
    claim.options.durable = false;
    rn_store *local = decision->engine->stores[RN_LOCAL];
    local->type->apply(local, &(rn_job){.op = decision->op,
                                        .now_us = decision->now_us,
                                        .hold = &decision->hold,
                                        .claims = &(rn_claim *){&claim},
                                        .count = 1,
                                        .room = decision->progress.rooms});
}
