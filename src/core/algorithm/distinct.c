/* Distinct values: each is a hold of one unit, for a period from when it was last charged. A hold
 * of more units stands for values whose names are not known. */
#include "core/algorithm/holds.h"

static void decide(const rn_limit *limit, rn_state *state, const rn_ask *ask, rn_outcome *outcome)
{
    rn_live_holds live = rn_holds_open(state, ask->now);
    const rn_hold *held = rn_holds_find(&live, ask->hold);
    if (rn_begin(limit, ask, outcome) && !held)
        rn_holds_judge(&live, limit, ask, outcome);
    outcome->was_held = held != NULL;

    bool adds = live.stored && ask->cost && rn_charges(ask, outcome);
    bool removes = held && (adds || ask->op == RATION_REFUND || ask->op == RATION_RELEASE);
    if (removes)
        rn_holds_remove(&live, held);
    if (adds)
        rn_holds_add(&live, (rn_hold){ask->now + limit->hold_for, ask->cost, *ask->hold});
    if (adds || removes)
        rn_holds_store(&live, state, ask->now);
    rn_holds_finish(&live, limit, ask->now, outcome);
}

/* A value that another check has renewed since stays. */
static void undo(const rn_limit *limit, rn_state *state, const rn_ask *ask,
                 const rn_receipt *receipt)
{
    rn_live_holds live = rn_holds_open(state, ask->now);
    const rn_hold *held = rn_holds_find(&live, ask->hold);
    if (!held || held->expiry != receipt->at + limit->hold_for)
        return;
    rn_holds_remove(&live, held);
    rn_holds_store(&live, state, ask->now);
}

const rn_algorithm rn_distinct = {
    RATION_DISTINCT, "distinct", RN_HOLDS, .counts_values = true, .decide = decide, .undo = undo,
};
