#include "engine/fallback.h"

/* By that time the store has been tried again. */
static const rn_answer denial = {{.retry_after = G_USEC_PER_SEC}, .reason = RATION_REASON_STORE};

static rn_answer answer_without_store(const rn_decision *decision, const rn_claim *claim)
{
    bool may_deny = rn_may_deny(decision->op);
    if (may_deny && rn_never_fits(&claim->limit, claim->cost)) /* which takes no store to know */
        return (rn_answer){{.retry_after = RATION_NEVER}, .reason = RATION_REASON_LIMIT};
    if (claim->options.on_store_error == RN_ON_ERROR_ALLOW)
        return (rn_answer){{.remaining = claim->limit.burst}, .uncounted = true};
    return may_deny ? denial : (rn_answer){.uncounted = true};
}

void rn_fall_back(const rn_decision *decision, rn_item *item)
{
    rn_claim *claim = &item->claim;
    item->fell_back = true;
    if (claim->answer.failure == RN_UNANSWERED) {
        claim->answer = answer_without_store(decision, claim);
        claim->answer.failure = RN_UNANSWERED;
    } else if (claim->answer.failure == RN_UNSAVED && decision->op == RATION_CHECK &&
               claim->receipt.cost && !claim->answer.overdrew &&
               claim->options.on_store_error == RN_ON_ERROR_DENY) {
        claim->answer = denial;
    }
}
