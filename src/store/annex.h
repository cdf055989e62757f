/* What few claims have besides a limit and a cost. Times are microseconds. */
#ifndef RATION_STORE_ANNEX_H
#define RATION_STORE_ANNEX_H

#include "core/memory/transaction.h"
#include "store/fair.h"
#include "store/reserve.h"

/* The tables in which some rules keep more than their use. */
typedef enum rn_side {
    RN_BOOKS,
    RN_RESERVATIONS,
    RN_SHARES,
    RN_TENANTS,
    RN_TENANT_SLOTS,
    RN_SIDE_COUNT
} rn_side;

/* Each of a rule's id and that of its side gives the other. */
static inline uint64_t rn_side_id(uint64_t id, rn_side side)
{
    return id ^ (side + 1) * UINT64_C(0x0f0f0f0f0f0f0f0f);
}

typedef struct rn_annex {
    const rn_growth *growth; /* or NULL */
    rn_pause pause;          /* to start; its end counts from now */
    rn_hold_id value;        /* for an algorithm that counts values */
    rn_reserve_terms reserve;
    rn_fair_terms fair;

    const struct rn_late_terms *late; /* the standby's, in a write that comes late; else NULL */

    /* The memory store's. */
    rn_part_details details;
    rn_booking booking;
    rn_fairness fairness;
    uint64_t used_before;
    bool is_prepared, is_shared;
} rn_annex;

static inline bool rn_reserves(const rn_annex *annex)
{
    return annex && annex->reserve.hold_for;
}

static inline bool rn_is_fair(const rn_annex *annex)
{
    return annex && annex->fair.weight;
}

/* The name of the entry that an operation is about, if the algorithm has such. */
static inline const rn_hold_id *rn_annex_hold(const rn_annex *annex, const rn_algorithm *algorithm,
                                              const rn_hold_id *of_job)
{
    return annex && algorithm->counts_values ? &annex->value : of_job;
}

#endif
