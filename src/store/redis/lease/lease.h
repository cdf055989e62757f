/* A lease: units of one key that Redis has already charged, for this node to spend by itself. This
 * is the side that deciding threads see; keeper.h gets, renews and hands back leases.
 *
 * One table has a state for each key that was lately checked, which measures its demand and points
 * to its lease, if it is busy enough to have one. A lease is guarded by that state's lock. */
#ifndef RATION_STORE_REDIS_LEASE_LEASE_H
#define RATION_STORE_REDIS_LEASE_LEASE_H

#include "store/redis/remote.h"
#include "store/store.h"

#define RN_LEASE_US G_USEC_PER_SEC /* the longest that units, or a denial, are held */

typedef struct rn_lease {
    /* Claims on any other terms go to Redis. */
    rn_limit limit;
    int64_t revision;
    atomic_size_t *holders;

    bool is_window;
    uint64_t balance;
    uint64_t size;    /* the balance that a refill aims for */
    rn_receipt grant; /* the last one, in Redis's time */
    int64_t expires_us;
    int64_t window_ends_us; /* at the earliest */
    uint64_t serial;        /* never 0; changes when the balance starts again from nothing */

    /* What Redis last said, for estimates. */
    uint64_t remaining, used;
    int64_t reset_at_us; /* at the latest */
    bool degraded;

    /* Costs from this one up are denied without asking, for a while. */
    uint64_t denied_cost;
    int64_t denied_until_us;

    bool refilling;
    int64_t refill_after_us;
    rn_remote *remote;
    rn_task refill;
} rn_lease;

static inline uint64_t rn_lease_spendable(const rn_lease *lease, int64_t now_us)
{
    return now_us < lease->expires_us ? lease->balance : 0;
}

static inline void rn_lease_empty(rn_lease *lease)
{
    lease->balance = 0;
    lease->serial++;
}

static inline bool rn_lease_is_outdated(const rn_lease *lease, const rn_job *job,
                                        const rn_claim *claim)
{
    return lease->holders != job->holders || lease->revision != claim->options.revision;
}

/* The keys of one rule differ in nothing else. */
static inline bool rn_lease_suits(const rn_lease *lease, const rn_job *job, const rn_claim *claim)
{
    return !rn_lease_is_outdated(lease, job, claim) && lease->limit.count == claim->limit.count &&
           lease->limit.burst == claim->limit.burst && lease->limit.period == claim->limit.period &&
           lease->limit.anchor == claim->limit.anchor;
}

static inline uint64_t rn_largest_lease(const rn_limit *limit)
{
    return limit->burst / 32;
}

/* With the state locked. Units leased for a cost that no lease can cover would only lie idle. */
static inline void rn_lease_count_demand(rn_state *state, const rn_limit *limit, uint64_t cost)
{
    if (cost <= rn_largest_lease(limit))
        state->lease.demand = RN_MIN(state->lease.demand + cost, RN_MAX_USED);
}

/* For the table of leases. */
extern const rn_algorithm rn_lease_demand;

/* Answers a check or peek from the claim's lease. A check that is allowed spends its cost. False if
 * Redis must be asked, as for every other operation. */
bool rn_lease_ask(const rn_table *leases, const rn_job *job, rn_claim *claim);

/* Puts back what rn_lease_ask spent. False if that lease is gone, and Redis must take it back. */
bool rn_lease_undo(const rn_table *leases, rn_claim *claim);

/* With the state locked: forgets what a refund or a reset makes untrue. */
void rn_lease_outdate(rn_lease *lease, ration_op op);

/* About how long until Redis has room for `cost`, which fits the limit but not just now. */
int64_t rn_lease_wait_us(const rn_lease *lease, uint64_t cost, int64_t now_us);

#endif
