/* The system clock, against a wall clock that the test steps through the linker's --wrap. */
#include "core/base/clock.h"
#include "support/threads.h"

#include <time.h>

static _Atomic int64_t wall_step_s;
static _Atomic int64_t suspended_s;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
int __real_clock_gettime(clockid_t id, struct timespec *time);
int __wrap_clock_gettime(clockid_t id, struct timespec *time);

int __wrap_clock_gettime(clockid_t id, struct timespec *time)
{
    int status = __real_clock_gettime(id, time);
    time->tv_sec += id == CLOCK_REALTIME ? wall_step_s : 0;
    time->tv_sec += id == CLOCK_REALTIME || id == CLOCK_BOOTTIME ? suspended_s : 0;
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

/* For some dozens of anchors, each reading must lie between two of the system's. */
static void compare_readings(void *context, unsigned index)
{
    (void)index;
    const int64_t tolerance_ns = 100000;
    watch *shared = context;
    int64_t end_ns = system_ns(CLOCK_BOOTTIME) + 50 * RATION_MILLISECOND;
    for (int64_t before_ns = 0; before_ns < end_ns;) {
        before_ns = system_ns(CLOCK_BOOTTIME);
        int64_t least_ns = before_ns + shared->clock.offset_ns - tolerance_ns;
        int64_t reading_ns = rn_clock_now_ns(&shared->clock);
        int64_t most_ns = system_ns(CLOCK_BOOTTIME) + shared->clock.offset_ns + tolerance_ns;
        shared->strays += reading_ns < least_ns || reading_ns > most_ns;
    }
}

TEST(readings_stay_with_elapsed_time)
{
    for (int cycles = 0; cycles < 2; cycles++) {
        watch shared = {0};
        rn_clock_init(&shared.clock, &(ration_clock){0});
        shared.clock.counts_cycles &= cycles;
        race(compare_readings, &shared);
        assert_int_equal(shared.strays, 0);
    }
}

static int64_t hours(int64_t length_ns)
{
    return (length_ns + 100000 * RATION_HOUR + RATION_HOUR / 2) / RATION_HOUR - 100000;
}

/* Waits for the current anchor to run out. */
static void settle(void)
{
    rn_clock_sleep(&(rn_clock){0}, 10 * RATION_MILLISECOND);
}

TEST(a_jump_is_noted_and_moves_nothing_but_a_suspend_counts)
{
    rn_clock clock;
    rn_clock_init(&clock, &(ration_clock){0});
    int64_t start_ns = rn_clock_now_ns(&clock);
    assert_int_equal(hours(start_ns - system_ns(CLOCK_REALTIME)), 0);
    static const int64_t skews_h[] = {8760, 0, -3, 5, 0};
    for (size_t i = 0; i < sizeof skews_h / sizeof *skews_h; i++) {
        wall_step_s = skews_h[i] * 3600;
        settle();
        assert_int_equal(hours(rn_clock_now_ns(&clock) - start_ns), 0);
        assert_int_equal(hours(clock.jumps.skew_ns), skews_h[i]);
        assert_int_equal(clock.step_count, i + 1);
    }
    assert_int_equal(clock.jumps.skew_ns, 0);

    suspended_s += 7 * 3600;
    settle();
    assert_int_equal(hours(rn_clock_now_ns(&clock) - start_ns), 7);
    assert_int_equal(clock.step_count, 5);
}

static ration_result take(ration_limiter *limiter)
{
    ration_result result;
    settle();
    assert_int_equal(ration_limiter_check(limiter, "k", 1, 1, &result), RATION_OK);
    return result;
}

TEST(a_limiters_window_follows_the_wall_clock_and_no_jump_empties_it)
{
    int64_t noon_s = 12 * 3600 - system_ns(CLOCK_REALTIME) / RATION_SECOND % 86400;
    wall_step_s = noon_s;
    ration_limiter *limiter;
    ration_options options = {
        .algorithm = RATION_FIXED_WINDOW, .count = 1, .period_ns = RATION_DAY};
    assert_int_equal(ration_limiter_new(&options, &limiter), RATION_OK);
    assert_true(take(limiter).allowed);
    static const int64_t skews_h[][2] = {{8760, 12}, {0, 12}, {-5, 17}, {33, 3}};
    for (size_t i = 0; i < sizeof skews_h / sizeof *skews_h; i++) {
        wall_step_s = noon_s + skews_h[i][0] * 3600;
        assert_int_equal(hours(take(limiter).retry_after_ns), skews_h[i][1]);
    }
    suspended_s += 3 * 3600 + 1;
    assert_true(take(limiter).allowed);
    ration_limiter_free(limiter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readings_stay_with_elapsed_time),
        cmocka_unit_test(a_jump_is_noted_and_moves_nothing_but_a_suspend_counts),
        cmocka_unit_test(a_limiters_window_follows_the_wall_clock_and_no_jump_empties_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
