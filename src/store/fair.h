/* Fair shares of one key's limit among its tenants. They only ever refuse what the limit would
 * allow, so the limit stays exact although shares are reckoned in floating point.
 *
 * A bucket's use is owed by its tenants, and drains from their debts in proportion to their
 * weights. So one level rises, in units per weight, and each tenant has the level at which its debt
 * ends. A tenant may go ahead while its debt is within its share of half the burst. That half
 * shrinks as the bucket fills, which keeps room for those who owe nothing. The key needs only the
 * weight that ends at each level. Levels are rounded up by at most a quarter of the debt for this,
 * so there are few, however many tenants there are.
 *
 * A tenant whose call does not fit, and that asks again, holds the turn, and the others must leave
 * room for that call. It goes to whoever holds the fewest slots for its weight, and then to whoever
 * has waited longest.
 *
 * store/redis/script/fair.lua is the twin. */
#ifndef RATION_STORE_FAIR_H
#define RATION_STORE_FAIR_H

#include "store/blob.h"

typedef struct rn_fair_terms {
    uint32_t weight;    /* 0 is off */
    bool has_estimates; /* which hold room for a while, so debts may take more of the burst */
    uint64_t tenant;    /* a hash of its name */
    rn_table *shares, *tenants;
    rn_table *slots; /* each tenant's, under concurrency; else NULL */
} rn_fair_terms;

/* A key and a tenant may be hashed alike, so the two are mixed unequally. */
static inline uint64_t rn_tenant_hash(const rn_fair_terms *terms, uint64_t of_key)
{
    return rn_as_fingerprint(of_key ^ terms->tenant * UINT64_C(0x9e3779b97f4a7c15));
}

/* One claim's work on its key's shares, which are locked from _open to _close. */
typedef struct rn_fairness {
    const rn_fair_terms *terms;
    const rn_limit *limit;
    rn_blob_place key, own;
    bool has_changed;
    struct rn_tenant {
        int64_t waiting_since, asked_at; /* or zeros */
        uint64_t era;
        double ends, rounded, weight;
    } tenant;
} rn_fairness;

/* False, with nothing locked, if there is no memory, or nothing to keep unless it `adds`. */
bool rn_fairness_open(rn_fairness *self, const rn_fair_terms *terms, const rn_limit *limit,
                      uint64_t fingerprint, int64_t now_us, bool adds);

/* Comes next, with the key's use before the operation. */
void rn_fairness_drain(rn_fairness *self, uint64_t used);

/* For a check or peek of a key that is not paused, given what its limit says to a peek. Returns the
 * wait to advise, or 0 to leave that answer as it is. */
int64_t rn_fairness_judge(rn_fairness *self, const rn_outcome *peeked, uint64_t cost,
                          bool is_check);

/* What the operation did. `change` is that of the tenant's use. */
typedef struct rn_fair_step {
    ration_op op; /* RATION_CHECK only for one that was charged */
    int64_t change;
    const rn_hold_id *hold;
    uint64_t used;
    bool gives_up; /* a check that would not have been allowed even in its turn */
} rn_fair_step;

void rn_fairness_close(rn_fairness *self, const rn_fair_step *step);

#endif
