/* Concurrency: the slots that checks hold, until they are released or expire. */
#include "core/algorithm/holds.h"

static void decide(const rn_limit *limit, rn_state *state, const rn_ask *ask, rn_outcome *outcome)
{
    rn_live_holds live = rn_holds_open(state, ask->now);
    if (rn_begin(limit, ask, outcome))
        rn_holds_judge(&live, limit, ask, outcome);

    uint64_t taken = live.stored && rn_charges(ask, outcome) ? ask->cost : 0;
    const rn_hold *held = rn_takes_ticket(ask->op) ? rn_holds_find(&live, ask->hold) : NULL;
    if (held) {
        outcome->was_held = true;
        taken = rn_operation_of(ask->op)->frees_slots ? 0 : held->cost;
        rn_holds_remove(&live, held);
    }
    if (taken)
        rn_holds_add(&live, (rn_hold){ask->now + limit->hold_for, taken, *ask->hold});
    if (taken || held)
        rn_holds_store(&live, state, ask->now);
    rn_holds_finish(&live, limit, ask->now, outcome);
}

static void undo(const rn_limit *limit, rn_state *state, const rn_ask *ask,
                 const rn_receipt *receipt)
{
    (void)receipt;
    rn_outcome outcome;
    decide(limit, state, &(rn_ask){.op = RATION_RELEASE, .now = ask->now, .hold = ask->hold},
           &outcome);
}

const rn_algorithm rn_concurrency = {
    RATION_CONCURRENCY,  "concurrency",    RN_HOLDS,     .holds_slots = true,
    .can_be_fair = true, .decide = decide, .undo = undo,
};

const rn_algorithm rn_tenant_slots = {
    RATION_CONCURRENCY,  "tenant_slots",   RN_HOLDS,
    .holds_slots = true, .decide = decide, .undo = undo,
};
