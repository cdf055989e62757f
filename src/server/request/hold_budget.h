/* A held reply keeps its whole round in memory, so holds are bounded by size as well as count. */
#ifndef RATION_SERVER_REQUEST_HOLD_BUDGET_H
#define RATION_SERVER_REQUEST_HOLD_BUDGET_H

#include "server/request/decider.h"

#define HOLD_BUDGET ((size_t)32 << 20) /* for one listener on one thread */
#define HOLD_SMALL_SIZE 4096           /* such a round is never refused for others' sake */

/* As round_hold. A large round's size goes into `*share`, which starts at 0, and is
 * added to `*total` once. Subtract the share when the round ends. */
static inline bool hold_within_budget(decision_round *round, int64_t delay_us, size_t *share,
                                      size_t *total)
{
    size_t size = round_size(round);
    if (!*share && size > HOLD_SMALL_SIZE) {
        if (*total + size > HOLD_BUDGET)
            return false;
        *share = size;
        *total += size;
    }
    return round_hold(round, delay_us);
}

#endif
