#include "tools/cli/peak.h"

typedef unsigned __int128 wide;

/* The whole burst at the first tick, then whatever drains until the last. */
static wide bucket_peak(const rn_limit *limit)
{
    wide period = (wide)limit->period;
    wide later_ticks = period - 1;
    wide burst = limit->burst;
    wide whole_per_tick = limit->count / period;

    /* A delay lets a request borrow what will drain within it. */
    if (limit->max_delay > 0 || burst > whole_per_tick + 1)
        return burst + limit->count * (later_ticks + (wide)limit->max_delay) / period;
    if (burst <= whole_per_tick)
        return burst * period;

    /* This bucket must be empty before it takes its last unit, and it empties between two ticks.
     * What would have drained in the rest of that tick is lost. */
    wide peak = burst + whole_per_tick * later_ticks;
    wide part_per_tick = limit->count % period;
    if (part_per_tick > 0)
        peak += later_ticks / ((period + part_per_tick - 1) / part_per_tick);
    return peak;
}

/* The count at a window's last tick. The span ends two ticks before the next window does, when
 * that count still weighs 2/period of itself. */
static wide sliding_window_peak(const rn_limit *limit)
{
    return limit->count + (wide)limit->count * (wide)(limit->period - 2) / (wide)limit->period;
}

int64_t peak_per_period(ration_algorithm algorithm, const rn_limit *limit)
{
    if (limit->count == 0)
        return 0;
    wide peak = 0;
    switch (algorithm) {
    case RATION_TOKEN_BUCKET:
    case RATION_LEAKY_BUCKET:
        peak = bucket_peak(limit);
        break;
    case RATION_FIXED_WINDOW:
        peak = 2 * (wide)limit->count;
        break;
    case RATION_SLIDING_WINDOW:
        peak = sliding_window_peak(limit);
        break;
    case RATION_SLIDING_LOG:
    case RATION_CONCURRENCY:
        peak = limit->count;
        break;
    }
    return peak > INT64_MAX ? INT64_MAX : (int64_t)peak;
}
