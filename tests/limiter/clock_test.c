/* The system clock, against a wall clock that the test steps through the linker's --wrap. */
#include "core/base/clock.h"
#include "support/threads.h"

#include <time.h>

static _Atomic int64_t wall_step_s;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
int __real_clock_gettime(clockid_t id, struct timespec *time);
int __wrap_clock_gettime(clockid_t id, struct timespec *time);

int __wrap_clock_gettime(clockid_t id, struct timespec *time)
{
    int status = __real_clock_gettime(id, time);
    time->tv_sec += id == CLOCK_REALTIME ? wall_step_s : 0;
    return status;
}
// NOLINTEND(bugprone-reserved-identifier)

static int64_t system_ns(clockid_t id)
{
    struct timespec time;
    clock_gettime(id, &time);
    return time.tv_sec * RATION_SECOND + time.tv_nsec;
}

typedef struct watch {
    rn_clock clock;
    atomic_ulong strays;
} watch;

/* For some dozens of anchors, each reading must lie between two of the monotonic clock. */
static void compare_readings(void *context, unsigned index)
{
    (void)index;
    const int64_t tolerance_ns = 100000;
    watch *shared = context;
    int64_t end_ns = system_ns(CLOCK_MONOTONIC) + 50 * RATION_MILLISECOND;
    for (int64_t before_ns = 0; before_ns < end_ns;) {
        before_ns = system_ns(CLOCK_MONOTONIC);
        int64_t least_ns = before_ns + shared->clock.offset_ns - tolerance_ns;
        int64_t reading_ns = rn_clock_now_ns(&shared->clock);
        int64_t most_ns = system_ns(CLOCK_MONOTONIC) + shared->clock.offset_ns + tolerance_ns;
        shared->strays += reading_ns < least_ns || reading_ns > most_ns;
    }
}

TEST(readings_stay_with_the_monotonic_clock)
{
    for (int cycles = 0; cycles < 2; cycles++) {
        watch shared = {0};
        rn_clock_init(&shared.clock, &(ration_clock){0});
        shared.clock.counts_cycles &= cycles;
        race(compare_readings, &shared);
        assert_int_equal(shared.strays, 0);
    }
}

/* How far the clock is ahead of the wall clock, in hours, once the current anchor has run out. */
static int64_t hours_ahead(rn_clock *clock)
{
    rn_clock_sleep(clock, 10 * RATION_MILLISECOND);
    int64_t ahead_ns = rn_clock_now_ns(clock) - system_ns(CLOCK_REALTIME);
    return (ahead_ns + 100 * RATION_HOUR + RATION_HOUR / 2) / RATION_HOUR - 100;
}

TEST(it_follows_the_wall_clock_forward_and_keeps_running_through_a_step_back)
{
    rn_clock clock;
    rn_clock_init(&clock, &(ration_clock){0});
    assert_int_equal(hours_ahead(&clock), 0);
    wall_step_s += 5 * 3600;
    assert_int_equal(hours_ahead(&clock), 0);

    int64_t before_ns = rn_clock_now_ns(&clock);
    wall_step_s -= 3 * 3600;
    assert_int_equal(hours_ahead(&clock), 3);
    assert_true(rn_clock_now_ns(&clock) - before_ns >= 9 * RATION_MILLISECOND);

    wall_step_s += 3 * 3600;
    assert_int_equal(hours_ahead(&clock), 0);
}

TEST(it_stays_ahead_once_it_is_put_forward)
{
    rn_clock clock;
    rn_clock_init(&clock, &(ration_clock){0});
    rn_clock_advance(&clock, 2 * RATION_HOUR);
    assert_true(rn_clock_now_ns(&clock) - system_ns(CLOCK_REALTIME) > RATION_HOUR);
    assert_int_equal(hours_ahead(&clock), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readings_stay_with_the_monotonic_clock),
        cmocka_unit_test(it_follows_the_wall_clock_forward_and_keeps_running_through_a_step_back),
        cmocka_unit_test(it_stays_ahead_once_it_is_put_forward),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
