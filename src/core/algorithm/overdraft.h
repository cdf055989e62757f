/* An overdraft: a denied check is charged all the same, as what it asks for is already spent. */
#ifndef RATION_CORE_ALGORITHM_OVERDRAFT_H
#define RATION_CORE_ALGORITHM_OVERDRAFT_H

#include "core/algorithm/algorithm.h"

/* When a limit takes one. Never for an algorithm that holds slots. */
typedef enum __attribute__((packed)) rn_overdraft {
    RN_NO_OVERDRAFT,
    RN_OVERDRAFT_IF_IT_DENIES,
    RN_OVERDRAFT_IF_ANY_DENIES
} rn_overdraft;

static inline bool rn_overdraws(rn_overdraft overdraft, ration_reason own_reason, bool is_allowed)
{
    return overdraft && (own_reason || (overdraft == RN_OVERDRAFT_IF_ANY_DENIES && !is_allowed));
}

/* The use at which an overdraft stops: one further limit beyond the most that checks can reach. */
static inline uint64_t rn_overdraft_ceiling(const rn_limit *limit)
{
    rn_wide borrowed =
        rn_divide((rn_wide)(uint64_t)limit->max_delay * limit->count, (uint64_t)limit->period);
    rn_wide reach = limit->delay_bounds_queue ? RN_MAX(borrowed, (rn_wide)limit->burst)
                                              : borrowed + limit->burst;
    return (uint64_t)RN_MIN(reach + limit->burst, (rn_wide)RN_MAX_USED);
}

/* How much of `cost` lies below that. */
static inline uint64_t rn_overdraft_units(const rn_algorithm *algorithm, const rn_limit *limit,
                                          rn_state *state, int64_t now, uint64_t cost,
                                          const rn_jumps *jumps)
{
    rn_limit raised = *limit;
    raised.burst = rn_overdraft_ceiling(limit);
    rn_outcome outcome;
    algorithm->decide(&raised, state, &(rn_ask){.op = RATION_PEEK, .now = now, .jumps = jumps},
                      &outcome);
    return RN_MIN(cost, outcome.remaining);
}

#endif
