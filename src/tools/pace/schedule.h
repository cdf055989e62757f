/* When each unit, a line or a byte, is due. It reads no clock, and never drifts.
 *
 * It is a token bucket with one difference: every sleep and write ends a little late, and a bucket
 * of one token would lose that time for good. So short lateness is made up, and a stall is not. */
#ifndef RATION_TOOLS_PACE_SCHEDULE_H
#define RATION_TOOLS_PACE_SCHEDULE_H

#include "core/base/arithmetic.h"

#define PACE_STALL_US 25000

typedef struct pace_limit {
    uint64_t count; /* above 0 */
    int64_t period_us;
    uint64_t burst; /* 1 for none */
} pace_limit;

typedef struct pace_schedule {
    pace_limit limit;
    rn_wide credit; /* units times the period */
    int64_t at_us;
} pace_schedule;

/* The whole units that a time is worth, up to RATION_MAX_COUNT. */
uint64_t pace_units_in(const pace_limit *limit, int64_t length_us);

/* The time that units take, rounded down, up to 100 years. */
int64_t pace_time_for_us(const pace_limit *limit, uint64_t units);

pace_schedule pace_schedule_start(const pace_limit *limit, int64_t now_us);

/* How many units may pass now. */
uint64_t pace_schedule_due(pace_schedule *schedule, int64_t now_us);

/* Keeps no more than `lateness_us` to make up. */
void pace_schedule_trim(pace_schedule *schedule, int64_t now_us, int64_t lateness_us);

/* `units` is no more than were last due. */
void pace_schedule_spend(pace_schedule *schedule, uint64_t units);

/* From when a unit is due. */
int64_t pace_schedule_next_us(const pace_schedule *schedule);

#endif
