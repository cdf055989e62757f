/* The parameters of an algorithm. Times are ticks: nanoseconds in libration and microseconds in
 * the engine. No algorithm knows which. */
#ifndef RATION_CORE_ALGORITHM_LIMIT_H
#define RATION_CORE_ALGORITHM_LIMIT_H

#include <stdbool.h>
#include <stdint.h>

#define RN_WHOLE_PPM 1000000

typedef struct rn_window {
    int64_t start, end;
} rn_window;

typedef struct rn_limit {
    uint64_t count;          /* per period, or slots */
    uint64_t burst;          /* the most that may be in use: a bucket's size, otherwise `count` */
    int64_t period;          /* 0 for concurrency */
    int64_t longest_wait;    /* RATION_MAX_WAIT in ticks */
    int64_t max_delay;       /* token bucket: admit what would fit within this wait */
    int64_t hold_for;        /* when an unreleased slot comes back; distinct: the period */
    uint32_t degrade_ppm;    /* the share of `burst` from which answers are degraded; 0 is off */
    bool delay_bounds_queue; /* leaky bucket: `max_delay` limits the queue, in place of `burst` */
    bool has_anchor;         /* fixed window */
    bool anchor_varies;      /* so the key may have been charged in windows that lay otherwise */
    union {
        int64_t anchor;      /* a time at which a window starts; 0 without one */
        int64_t home_period; /* bucket: that of its rule, if `period` is another; else 0 */
    };

    /* Fixed window: the calendar window that holds `now`. NULL for windows of one `period`.
     * Called from any thread with a lock held, so it must neither wait nor allocate. */
    rn_window (*calendar_window)(const struct rn_limit *limit, int64_t now);
    void *calendar;
} rn_limit;

static inline rn_window rn_window_at(const rn_limit *limit, int64_t now)
{
    if (limit->calendar_window)
        return limit->calendar_window(limit, now);
    int64_t past = (now - limit->anchor) % limit->period;
    int64_t start = now - past - (past < 0 ? limit->period : 0);
    return (rn_window){start, start + limit->period};
}

#endif
