/* A lease: units of one key that Redis has already charged, for this node to spend by itself. This
 * is the side that deciding threads see; lease_keeper.h gets, renews and hands back leases.
 *
 * Each leased rule has a table whose slots measure a key's demand and point to its lease, if it is
 * busy enough to have one. A lease is guarded by its slot's lock. */
#ifndef RATION_STORE_REDIS_LEASE_LEASE_H
#define RATION_STORE_REDIS_LEASE_LEASE_H

#include "core/memory/transaction.h"
#include "store/redis/remote.h"

#define RN_LEASE_US G_USEC_PER_SEC /* the longest that units, or a denial, are held */

typedef struct rn_lease {
    const rn_limit *limit; /* requests under any other go to Redis */
    ration_algorithm algorithm;
    uint64_t balance;
    uint64_t block; /* the balance that a refill aims for */
    int64_t expires_us;
    int64_t window_ends_us;  /* at the earliest */
    int64_t filled_since_us; /* when the balance was last started from nothing */

    /* What Redis last said, for estimates. */
    uint64_t remaining;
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

static inline uint64_t rn_largest_lease(const rn_limit *limit)
{
    return limit->burst / 32;
}

/* With the slot locked. Units leased for a cost that no lease can cover would only lie idle. */
static inline void rn_lease_count_demand(rn_state *slot, const rn_limit *limit, uint64_t cost)
{
    if (cost <= rn_largest_lease(limit))
        slot->lease.demand = RN_MIN(slot->lease.demand + cost, RN_MAX_USED);
}

/* For the tables of leases. */
extern const rn_algorithm rn_lease_slots;

/* Answers a check or peek from the lease on the claim's fingerprint in `leases`. A check that is
 * allowed spends its cost. False if Redis must be asked, as for every other operation. */
bool rn_lease_ask(const rn_table *leases, ration_op op, int64_t now_us, rn_claim *claim);

/* Takes back the cost that rn_lease_ask spent, unless its window has ended since. */
void rn_lease_undo(const rn_table *leases, int64_t asked_at_us, rn_claim *claim);

/* With the slot locked: forgets what a refund or a reset makes untrue. */
void rn_lease_outdate(rn_lease *lease, ration_op op);

/* About how long until Redis has room for `cost`, which fits the limit but not just now. */
int64_t rn_lease_wait_us(const rn_lease *lease, uint64_t cost, int64_t now_us);

#endif
