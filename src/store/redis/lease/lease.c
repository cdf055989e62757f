#include "store/redis/lease/lease.h"

static int64_t drained_at(const rn_state *state)
{
    return state->lease.held ? INT64_MAX : state->at + RN_LEASE_US;
}

const rn_algorithm rn_lease_slots = {.drained_at = drained_at};

int64_t rn_lease_wait_us(const rn_lease *lease, uint64_t cost, int64_t now_us)
{
    const rn_limit *limit = lease->limit;
    rn_wide until_empty_us = (uint64_t)RN_MAX(lease->reset_at_us - now_us, 0);
    if (lease->algorithm == RATION_FIXED_WINDOW)
        return (int64_t)until_empty_us;
    rn_wide may_stay_us =
        rn_divide((rn_wide)(limit->burst - cost) * (uint64_t)limit->period, limit->count);
    return (int64_t)rn_excess(until_empty_us, may_stay_us);
}

void rn_lease_outdate(rn_lease *lease, ration_op op)
{
    if (op == RATION_REFUND || op == RATION_RESET)
        lease->denied_until_us = lease->refill_after_us = 0;
    if (op == RATION_RESET)
        lease->balance = 0;
}

/* False if the lease does not know the answer. */
static bool answer(rn_lease *lease, ration_op op, int64_t now_us, rn_claim *claim)
{
    uint64_t balance = rn_lease_spendable(lease, now_us);
    int64_t retry_after_us = 0;
    if (balance == 0 || balance < claim->cost) {
        if (now_us >= lease->denied_until_us || claim->cost < lease->denied_cost)
            return false;
        retry_after_us = rn_lease_wait_us(lease, claim->cost, now_us);
        retry_after_us = RN_MAX(retry_after_us, lease->denied_until_us - now_us);
    } else if (op == RATION_CHECK) {
        balance = lease->balance -= claim->cost;
    }
    claim->outcome =
        (rn_outcome){.retry_after = retry_after_us,
                     .reset_after = RN_MAX(lease->reset_at_us - now_us, retry_after_us),
                     .remaining = lease->remaining + balance,
                     .degraded = lease->degraded};
    claim->reason = rn_reason_of(&claim->outcome);
    claim->uncounted = false;
    return true;
}

static bool needs_refill(const rn_lease *lease, int64_t now_us)
{
    return lease->balance < lease->block / 2 && !lease->refilling &&
           now_us >= lease->refill_after_us;
}

bool rn_lease_ask(const rn_table *leases, ration_op op, int64_t now_us, rn_claim *claim)
{
    if (rn_never_fits(claim->limit, claim->cost) && rn_may_deny(op))
        return false;
    rn_segment *segment = rn_table_lock(leases, claim->fingerprint);
    rn_state *slot = rn_segment_find(segment, claim->fingerprint);
    rn_lease *lease = slot ? slot->lease.held : NULL;
    if (lease)
        rn_lease_outdate(lease, op);
    bool answered = lease && rn_may_deny(op) && lease->limit == claim->limit &&
                    answer(lease, op, now_us, claim);
    bool refills = answered && op == RATION_CHECK && needs_refill(lease, now_us);
    if (answered && op == RATION_CHECK)
        rn_lease_count_demand(slot, claim->limit, claim->cost);
    if (refills)
        lease->refilling = true; /* which also keeps it from being freed */
    rn_unlock(&segment->lock);
    if (refills)
        rn_remote_post(lease->remote, &lease->refill);
    return answered;
}

void rn_lease_undo(const rn_table *leases, int64_t asked_at_us, rn_claim *claim)
{
    rn_segment *segment = rn_table_lock(leases, claim->fingerprint);
    rn_state *slot = rn_segment_find(segment, claim->fingerprint);
    rn_lease *lease = slot ? slot->lease.held : NULL;
    if (lease && lease->limit == claim->limit && lease->filled_since_us <= asked_at_us)
        lease->balance += claim->cost;
    rn_unlock(&segment->lock);
    claim->outcome.remaining += claim->cost;
}
