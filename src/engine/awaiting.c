/* Without its tables a rule knows neither its key nor its terms, so no store can stand in. */
#include "engine/awaiting.h"

#include "engine/fallback.h"

void rn_answer_without_tables(rn_decision *decision, rn_item *item)
{
    rn_claim *claim = &item->claim;
    if (rn_takes_ticket(decision->op) || !rn_rule_needs_tables(item->rule))
        return;
    claim->cost = 0; /* the limit may be another's, so nothing is too large for it */
    rn_item_answer(item, (rn_answer){.failure = RN_UNANSWERED});
    rn_fall_back(decision, item);
    /* With the status of any charge that cannot be recorded. */
    if (!rn_may_deny(decision->op) && !claim->options.shadow &&
        claim->options.on_store_error != RN_ON_ERROR_ALLOW)
        rn_decision_fail(decision, RATION_ERROR_MEMORY,
                         "the tables have not loaded yet, so nothing was changed; send it again");
}
