#include "engine/fallback.h"

#define STORE_RETRY_US G_USEC_PER_SEC /* by when the store has been tried again */

void rn_fallback_deny(rn_claim *claim)
{
    claim->reason = RATION_REASON_STORE;
    claim->outcome = (rn_outcome){.retry_after = STORE_RETRY_US};
}

static void take_share(const rn_decision *decision, rn_part *part)
{
    unsigned node_count = rn_remote_node_count(decision->engine->remote);
    rn_limit share = *part->claim.limit;
    share.count = (uint64_t)rn_divide_up(share.count, node_count);
    share.burst = (uint64_t)rn_divide_up(share.burst, node_count);
    part->own_limit = share;
    part->claim.limit = &part->own_limit;
    part->source = RN_FROM_FALLBACK;
}

void rn_fallback_begin(const rn_decision *decision, rn_part *part)
{
    rn_claim *claim = &part->claim;
    bool may_deny = rn_may_deny(decision->op);
    part->could_fit = !rn_never_fits(claim->limit, claim->cost);
    rn_on_store_error choice = rn_on_store_error_of(part->rule, true);
    if (choice == RN_ON_ERROR_LOCAL) {
        take_share(decision, part);
        return;
    }
    part->source = RN_FROM_NOWHERE;
    claim->reason = RATION_REASON_NONE;
    claim->uncounted = true;
    claim->outcome = (rn_outcome){0};
    if (may_deny && !part->could_fit) { /* which takes no store to know */
        claim->reason = RATION_REASON_LIMIT;
        claim->outcome.retry_after = RATION_NEVER;
    } else if (choice == RN_ON_ERROR_ALLOW) {
        claim->outcome.remaining = claim->limit->burst;
    } else if (may_deny) {
        rn_fallback_deny(claim);
    }
}

void rn_fallback_end(const rn_decision *decision, rn_part *part)
{
    if (part->claim.outcome.retry_after == RATION_NEVER && part->could_fit)
        rn_fallback_deny(&part->claim); /* too large only for this node's share */
    part->claim.uncounted |= !rn_may_deny(decision->op);
}

void rn_fallback_clear(const rn_decision *decision, rn_part *part)
{
    if (decision->op != RATION_RESET && decision->op != RATION_RELEASE)
        return;
    rn_transaction transaction = {
        .op = decision->op, .now = decision->now_us, .hold = &decision->hold};
    rn_transact(&transaction, &(rn_claim *){&part->claim}, 1);
}
