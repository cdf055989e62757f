#include "store/redis/lease/lease.h"

static int64_t drained_at(const rn_state *state)
{
    return state->lease.held ? INT64_MAX : state->at + RN_LEASE_US;
}

const rn_algorithm rn_lease_demand = {.drained_at = drained_at};

int64_t rn_lease_wait_us(const rn_lease *lease, uint64_t cost, int64_t now_us)
{
    const rn_limit *limit = &lease->limit;
    rn_wide until_empty_us = (uint64_t)RN_MAX(lease->reset_at_us - now_us, 0);
    if (lease->is_window)
        return (int64_t)until_empty_us;
    rn_wide may_stay_us =
        rn_divide((rn_wide)(limit->burst - cost) * (uint64_t)limit->period, limit->count);
    return (int64_t)rn_excess(until_empty_us, may_stay_us);
}

void rn_lease_outdate(rn_lease *lease, ration_op op)
{
    if (rn_operation_of(op)->gives_back)
        lease->denied_until_us = lease->refill_after_us = 0;
    if (op == RATION_PAUSE)
        lease->expires_us = lease->denied_until_us = 0;
    if (op == RATION_RESET)
        rn_lease_empty(lease);
}

/* False if the lease does not know the answer. */
static bool answer(rn_lease *lease, bool spends, int64_t now_us, rn_claim *claim)
{
    uint64_t balance = rn_lease_spendable(lease, now_us);
    int64_t retry_after_us = 0;
    if (balance == 0 || balance < claim->cost) {
        if (now_us >= lease->denied_until_us || claim->cost < lease->denied_cost)
            return false;
        retry_after_us = rn_lease_wait_us(lease, claim->cost, now_us);
        retry_after_us = RN_MAX(retry_after_us, lease->denied_until_us - now_us);
    } else if (spends) {
        balance = lease->balance -= claim->cost;
    }
    rn_outcome outcome = {.retry_after = retry_after_us,
                          .reset_after = RN_MAX(lease->reset_at_us - now_us, retry_after_us),
                          .remaining = lease->remaining + balance,
                          .used = (uint64_t)rn_excess(lease->used, balance),
                          .degraded = lease->degraded};
    claim->answer = (rn_answer){outcome, .reason = rn_reason_of(&outcome)};
    claim->receipt = lease->grant;
    claim->receipt.cost = spends && !retry_after_us ? claim->cost : 0;
    claim->receipt_mark = lease->serial;
    return true;
}

static bool needs_refill(const rn_lease *lease, int64_t now_us)
{
    return lease->balance < lease->size / 2 && !lease->refilling &&
           now_us >= lease->refill_after_us;
}

bool rn_lease_ask(const rn_table *leases, const rn_job *job, rn_claim *claim)
{
    if (rn_never_fits(&claim->limit, claim->cost) && rn_may_deny(job->op))
        return false;
    rn_segment *segment = rn_table_lock(leases, rn_claim_hash(claim));
    rn_state *state = rn_segment_find(segment, rn_claim_hash(claim));
    rn_lease *lease = state ? state->lease.held : NULL;
    if (lease)
        rn_lease_outdate(lease, job->op);
    bool spends = job->op == RATION_CHECK && !job->vetoed;
    bool answered = lease && rn_may_deny(job->op) && rn_lease_suits(lease, job, claim) &&
                    answer(lease, spends, job->now_us, claim);
    bool refills = answered && spends && needs_refill(lease, job->now_us);
    if (answered && spends)
        rn_lease_count_demand(state, &claim->limit, claim->cost);
    if (refills)
        lease->refilling = true; /* which also keeps it from being freed */
    rn_unlock(&segment->lock);
    if (refills)
        rn_remote_post(lease->remote, &lease->refill);
    return answered;
}

bool rn_lease_undo(const rn_table *leases, rn_claim *claim)
{
    rn_segment *segment = rn_table_lock(leases, rn_claim_hash(claim));
    const rn_state *state = rn_segment_find(segment, rn_claim_hash(claim));
    rn_lease *lease = state ? state->lease.held : NULL;
    bool is_same = lease && lease->serial == claim->receipt_mark;
    if (is_same) {
        lease->balance += claim->receipt.cost;
        claim->answer.outcome.remaining = lease->remaining + lease->balance;
        claim->answer.outcome.used = (uint64_t)rn_excess(lease->used, lease->balance);
    }
    rn_unlock(&segment->lock);
    return is_same;
}
