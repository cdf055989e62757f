#include "store/redis/lease/sizing.h"

enum {
    HORIZON_US = 500000, /* a lease is what the key's demand takes in this time */
    SHORTEST_SAMPLE_US = 20000
};

uint64_t rn_lease_resize(rn_lease *lease, rn_state *state, int64_t now_us)
{
    int64_t horizon_us = HORIZON_US;
    if (lease->is_window && now_us < lease->window_ends_us)
        horizon_us = RN_MIN(horizon_us, lease->window_ends_us - now_us);
    int64_t sample_us = RN_MAX(now_us - state->at, SHORTEST_SAMPLE_US);
    rn_wide wanted =
        rn_divide((rn_wide)state->lease.demand * (uint64_t)horizon_us, (uint64_t)sample_us);
    lease->size = (uint64_t)RN_MIN(wanted, (rn_wide)rn_largest_lease(&lease->limit));
    if (sample_us > SHORTEST_SAMPLE_US) {
        state->at = now_us;
        state->lease.demand = 0;
    }
    bool has_ended = lease->is_window && now_us >= lease->window_ends_us;
    return (uint64_t)rn_excess(lease->size, has_ended ? 0 : lease->balance);
}

/* Times count from the sending, so that a lease never outlasts its window on Redis's clock. */
static void add_units(rn_lease *lease, uint64_t units, int64_t sent_at_us, int64_t now_us,
                      const rn_script_claim *claim)
{
    if (lease->is_window && now_us >= lease->window_ends_us)
        rn_lease_empty(lease);
    lease->remaining = claim->outcome.remaining;
    lease->used = claim->outcome.used;
    lease->window_ends_us = sent_at_us + claim->outcome.reset_after;
    lease->reset_at_us = now_us + claim->outcome.reset_after;
    lease->degraded = claim->outcome.degraded;
    if (units == 0)
        return;
    lease->balance += units;
    lease->grant =
        (rn_receipt){units, claim->charged_at, claim->charged_at + claim->outcome.reset_after};
    lease->expires_us =
        sent_at_us +
        (lease->is_window ? RN_MIN(claim->outcome.reset_after, RN_LEASE_US) : RN_LEASE_US);
}

/* An exhausted key is left alone until a whole lease may fit, or Redis would be asked per unit. */
static void note_exhaustion(rn_lease *lease, int64_t now_us, rn_script_claim *claim)
{
    bool is_denied = claim->outcome.retry_after > 0;
    if (claim->outcome.retry_after == RATION_NEVER || (!is_denied && claim->outcome.remaining > 0))
        return;
    lease->denied_cost = claim->outcome.remaining ? claim->cost : 1;
    int64_t wait_us = rn_lease_wait_us(lease, RN_MAX(lease->denied_cost, lease->size), now_us);
    lease->denied_until_us = now_us + RN_MIN(wait_us, RN_LEASE_US);
    if (lease->denied_cost == 1)
        lease->refill_after_us = lease->denied_until_us;
    if (is_denied)
        claim->outcome.retry_after =
            RN_MAX(claim->outcome.retry_after, lease->denied_until_us - now_us);
}

void rn_lease_deposit(rn_lease *lease, uint64_t units, int64_t sent_at_us, int64_t now_us,
                      rn_script_claim *claim)
{
    add_units(lease, units, sent_at_us, now_us, claim);
    note_exhaustion(lease, now_us, claim);
    claim->outcome.remaining += lease->balance;
    claim->outcome.used = (uint64_t)rn_excess(claim->outcome.used, lease->balance);
}

bool rn_lease_is_in_the_way(const rn_lease *lease, uint64_t cost, int64_t now_us)
{
    return cost > RN_MAX(lease->remaining, rn_lease_spendable(lease, now_us)) &&
           cost <= lease->remaining + lease->balance;
}
