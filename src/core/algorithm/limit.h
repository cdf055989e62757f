/* The parameters of an algorithm. Times are ticks: nanoseconds in libration and microseconds in
 * the engine. No algorithm knows which. */
#ifndef RATION_CORE_ALGORITHM_LIMIT_H
#define RATION_CORE_ALGORITHM_LIMIT_H

#include <stdbool.h>
#include <stdint.h>

#define RN_WHOLE_PPM 1000000

typedef struct rn_limit {
    uint64_t count;          /* per period, or slots */
    uint64_t burst;          /* the most that may be in use: a bucket's size, otherwise `count` */
    int64_t period;          /* 0 for concurrency */
    int64_t longest_wait;    /* RATION_MAX_WAIT in ticks */
    int64_t max_delay;       /* token bucket: admit what would fit within this wait */
    int64_t hold_for;        /* concurrency: when an unreleased slot comes back */
    uint32_t degrade_ppm;    /* the share of `burst` from which answers are degraded; 0 is off */
    bool delay_bounds_queue; /* leaky bucket: `max_delay` limits the queue, in place of `burst` */

    /* Fixed window: the end of the calendar window that holds `now`. NULL aligns to the epoch.
     * Called from any thread with a lock held, so it must neither wait nor allocate. */
    int64_t (*window_end)(void *calendar, int64_t now);
    void *calendar;
} rn_limit;

#endif
