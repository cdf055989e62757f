/* How the wall clock stands to a clock that runs on elapsed time. The two agree until the wall
 * clock is set. One thread at a time writes, and any may read. */
#ifndef RATION_CORE_BASE_JUMPS_H
#define RATION_CORE_BASE_JUMPS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct rn_jump {
    int64_t at;           /* when the wall clock last jumped, by the steady clock; 0 for never */
    int64_t skew;         /* how far the wall clock is ahead */
    int64_t earlier_skew; /* and how far it was before */
} rn_jump;

typedef struct rn_jumps {
    _Atomic int64_t at_ns, skew_ns, earlier_skew_ns;
    atomic_bool moves_windows; /* else windows end where they were going to */
    int64_t tick_ns;           /* the unit of an rn_jump */
} rn_jumps;

/* The order of both makes sure that nobody sees a new skew without the time of its jump. */

static inline rn_jump rn_last_jump(const rn_jumps *jumps)
{
    rn_jump jump;
    jump.skew = jumps->skew_ns / jumps->tick_ns;
    jump.earlier_skew = jumps->earlier_skew_ns / jumps->tick_ns;
    jump.at = jumps->at_ns / jumps->tick_ns;
    return jump;
}

static inline void rn_jumps_set(rn_jumps *jumps, int64_t at_ns, int64_t skew_ns,
                                int64_t earlier_skew_ns)
{
    jumps->at_ns = at_ns;
    jumps->earlier_skew_ns = earlier_skew_ns;
    jumps->skew_ns = skew_ns;
}

#endif
