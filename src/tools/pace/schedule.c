#include "tools/pace/schedule.h"

#include "util/quantity/quantity.h"

static rn_wide credit_of(const pace_limit *limit, uint64_t units)
{
    return (rn_wide)units * (uint64_t)limit->period_us;
}

static rn_wide earned_in(const pace_limit *limit, int64_t length_us)
{
    return (rn_wide)limit->count * (uint64_t)length_us;
}

static uint64_t units_of(const pace_limit *limit, rn_wide credit)
{
    rn_wide units = rn_divide(credit, (uint64_t)limit->period_us);
    return (uint64_t)RN_MIN(units, (rn_wide)RATION_MAX_COUNT);
}

uint64_t pace_units_in(const pace_limit *limit, int64_t length_us)
{
    return units_of(limit, earned_in(limit, length_us));
}

int64_t pace_time_for_us(const pace_limit *limit, uint64_t units)
{
    rn_wide length_us = rn_divide(credit_of(limit, units), limit->count);
    return (int64_t)RN_MIN(length_us, (rn_wide)RN_LONGEST_WAIT_US);
}

pace_schedule pace_schedule_start(const pace_limit *limit, int64_t now_us)
{
    return (pace_schedule){*limit, credit_of(limit, limit->burst), now_us};
}

static void advance(pace_schedule *schedule, int64_t now_us)
{
    schedule->credit += earned_in(&schedule->limit, now_us - schedule->at_us);
    schedule->at_us = now_us;
}

uint64_t pace_schedule_due(pace_schedule *schedule, int64_t now_us)
{
    const pace_limit *limit = &schedule->limit;
    rn_wide full = credit_of(limit, limit->burst);
    advance(schedule, now_us);
    if (schedule->credit > full + earned_in(limit, PACE_STALL_US))
        schedule->credit = full;
    return units_of(limit, schedule->credit);
}

void pace_schedule_trim(pace_schedule *schedule, int64_t now_us, int64_t lateness_us)
{
    const pace_limit *limit = &schedule->limit;
    rn_wide most = credit_of(limit, limit->burst) + earned_in(limit, lateness_us);
    advance(schedule, now_us);
    schedule->credit = RN_MIN(schedule->credit, most);
}

void pace_schedule_spend(pace_schedule *schedule, uint64_t units)
{
    schedule->credit -= credit_of(&schedule->limit, units);
}

int64_t pace_schedule_next_us(const pace_schedule *schedule)
{
    rn_wide missing = rn_excess(credit_of(&schedule->limit, 1), schedule->credit);
    return schedule->at_us + (int64_t)rn_divide_up(missing, schedule->limit.count);
}
