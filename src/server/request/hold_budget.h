/* A held reply keeps its whole round in memory, so holds are bounded by size as well as count. */
#ifndef RATION_SERVER_REQUEST_HOLD_BUDGET_H
#define RATION_SERVER_REQUEST_HOLD_BUDGET_H

#include "server/request/decider.h"

#define HOLD_BUDGET ((size_t)32 << 20) /* for one listener on one thread */
#define HOLD_SMALL_SIZE 4096           /* such a round is never refused for others' sake */

/* Puts a large round's size into `*share`, which starts at 0, and keeps `*total` in step. Subtract
 * the share when the round ends. False, with nothing done, if there is no room. */
static inline bool hold_reserve(const decision_round *round, size_t *share, size_t *total)
{
    size_t size = round_size(round);
    if (size <= MAX(*share, HOLD_SMALL_SIZE))
        return true;
    if (*total - *share + size > HOLD_BUDGET)
        return false;
    *total += size - *share;
    *share = size;
    return true;
}

static inline bool hold_within_budget(decision_round *round, int64_t delay_us, size_t *share,
                                      size_t *total)
{
    return hold_reserve(round, share, total) && round_hold(round, delay_us);
}

#endif
