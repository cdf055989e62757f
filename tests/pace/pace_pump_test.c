#include "pace/virtual_world.h"
#include "tools/pace/pump.h"
#include "tools/pace/queue.h"
#include "util/quantity/quantity.h"

#define MS RN_MILLISECOND_US
#define SECOND RN_SECOND_US
#define ARRIVALS(...) ((const arrival[]){__VA_ARGS__, {0}})
#define TURNS(...) ((const pace_turn[]){__VA_ARGS__})
#define ASSERT_TIMES_MS(world, ...) assert_times_ms(world, (const int64_t[]){__VA_ARGS__, -1})

static const pace_limit ten_a_second = {10, SECOND, 1};

static void assert_times_ms(const virtual_world *world, const int64_t *times_ms)
{
    size_t count = 0;
    for (; times_ms[count] >= 0; count++)
        assert_int_equal(world->unit_us[count], times_ms[count] * MS);
    assert_int_equal(world->units, count);
}

static void pace_lines(virtual_world *world, pace_limit limit)
{
    pace_pump(&(pace_job){limit, .terminator = '\n'}, virtual_start(world), NULL);
}

TEST(the_first_line_goes_at_once_and_the_last_ends_the_run)
{
    virtual_world world = {.arrivals = ARRIVALS({0, "a\r\n\nccc\n"})};
    pace_lines(&world, ten_a_second);
    ASSERT_TIMES_MS(&world, 0, 100, 200);
    assert_int_equal(world.time_us, 200 * MS);
    assert_string_equal(world.output, "a\r\n\nccc\n");
}

TEST(a_last_line_with_no_end_waits_its_turn)
{
    virtual_world world = {.arrivals = ARRIVALS({0, "a\nb"})};
    pace_lines(&world, ten_a_second);
    assert_int_equal(world.time_us, 100 * MS);
    assert_string_equal(world.output, "a\nb");
}

TEST(stalled_input_earns_no_burst)
{
    virtual_world world = {.arrivals = ARRIVALS({0, "a\n"}, {5050 * MS, "b\nc\nd\n"})};
    pace_lines(&world, ten_a_second);
    ASSERT_TIMES_MS(&world, 0, 5050, 5150, 5250);
}

TEST(stalled_output_earns_no_burst)
{
    virtual_world world = {.filler_bytes = 4, .full_from_us = 50 * MS, .full_until_us = 990 * MS};
    pace_lines(&world, ten_a_second);
    ASSERT_TIMES_MS(&world, 0, 990, 1090, 1190);
}

TEST(a_slow_line_counts_once_and_from_its_end)
{
    virtual_world world = {.arrivals = ARRIVALS({0, "a"}, {MS, "a"}, {SECOND, "a\nb\n"})};
    pace_lines(&world, ten_a_second);
    ASSERT_TIMES_MS(&world, 1000, 1100);
    assert_string_equal(world.output, "aaa\nb\n");
}

TEST(a_burst_goes_at_once_and_is_earned_again)
{
    virtual_world world = {.arrivals = ARRIVALS({0, "\n\n\n\n"}, {9 * SECOND, "\n\n\n\n"})};
    pace_lines(&world, (pace_limit){10, SECOND, 3});
    ASSERT_TIMES_MS(&world, 0, 0, 0, 100, 9000, 9000, 9000, 9100);
}

TEST(late_waking_does_not_add_up)
{
    virtual_world world = {.filler_bytes = 4, .oversleep_us = 7 * MS};
    pace_lines(&world, ten_a_second);
    ASSERT_TIMES_MS(&world, 0, 107, 207, 307);
}

TEST(every_rate_is_exact_in_small_quanta)
{
    static const struct {
        pace_job job;
        uint64_t units;
    } cases[] = {
        {{{1, RN_DAY_US, 1}, .terminator = '\n'}, 1000},
        {{{7, 3 * SECOND, 1}, .terminator = '\n'}, 70000},
        {{{1999, SECOND, 1}, .terminator = '\n'}, 200000},
        {{{1000000, SECOND, 1}, .terminator = '\n'}, 1500000},
        {{{3, SECOND, 1}, .counts_bytes = true}, 3000},
        {{{500 << 20, SECOND, 1}, .counts_bytes = true}, 250 << 20},
    };
    const int64_t oversleep_us = 83;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const pace_limit *limit = &cases[i].job.limit;
        virtual_world world = {.filler_bytes = cases[i].units, .oversleep_us = oversleep_us};
        pace_pump(&cases[i].job, virtual_start(&world), NULL);
        uint64_t ideal_us = (cases[i].units - 1) * (uint64_t)limit->period_us / limit->count;
        assert_int_equal(world.units, cases[i].units);
        assert_in_range(world.time_us, ideal_us, ideal_us + PACE_QUANTUM_US + oversleep_us);
        assert_in_range(world.largest_write_units, 1, 1 + pace_units_in(limit, MS));
        assert_in_range(world.writes, 1, 2 * ideal_us / PACE_QUANTUM_US);
    }
}

TEST(the_largest_figures_do_not_overflow)
{
    virtual_world world = {.arrivals = ARRIVALS({0, "a\n"}, {RN_LONGEST_WAIT_US, "b\nc\n"})};
    pace_lines(&world, (pace_limit){RATION_MAX_COUNT, MS, RATION_MAX_COUNT});
    assert_int_equal(world.units, 3);
    assert_int_equal(world.time_us, RN_LONGEST_WAIT_US);
}

/* Gives its turns in order. */
typedef struct script {
    pace_source source;
    const pace_turn *turns;
    size_t ask_count;
    uint64_t asked[16];
} script;

static pace_turn next_turn(pace_source *source, uint64_t units)
{
    script *self = (script *)source;
    self->asked[self->ask_count] = units;
    return self->turns[self->ask_count++];
}

static pace_turn granted(uint64_t units, int64_t wait_ms)
{
    return (pace_turn){.verdict = PACE_GRANTED, .units = units, .wait_us = wait_ms * MS};
}

static script pace_shared(virtual_world *world, pace_limit limit, const pace_turn *turns)
{
    script source = {{.ask = next_turn}, .turns = turns};
    pace_share share = {&source.source, virtual_start(world), .limit = limit};
    pace_pump(&(pace_job){limit, .terminator = '\n'}, share.world, &share);
    return source;
}

TEST(a_worker_waits_for_its_turn_and_keeps_its_own_limit)
{
    virtual_world world = {.filler_bytes = 3};
    pace_shared(
        &world, ten_a_second,
        TURNS(granted(1, 250), granted(1, 0), {PACE_LATER, .wait_us = SECOND}, granted(1, 0)));
    ASSERT_TIMES_MS(&world, 250, 345, 1445);
}

TEST(a_worker_asks_only_for_what_it_holds_and_spreads_it)
{
    virtual_world world = {.filler_bytes = 18};
    script source =
        pace_shared(&world, (pace_limit){1000, SECOND, 1}, TURNS(granted(10, 0), granted(8, 20)));
    assert_memory_equal(source.asked, ((uint64_t[]){10, 8, 0}), 3 * sizeof(uint64_t));
    ASSERT_TIMES_MS(&world, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 30, 30, 30, 30, 30, 30, 31, 32);
}

TEST(a_slow_line_takes_one_turn)
{
    virtual_world world = {.arrivals = ARRIVALS({0, "a"}, {SECOND, "a"}, {2 * SECOND, "a\n"})};
    assert_int_equal(pace_shared(&world, ten_a_second, TURNS(granted(1, 0))).ask_count, 1);
    ASSERT_TIMES_MS(&world, 2000);
}

TEST(a_missed_turn_is_not_used_later)
{
    virtual_world world = {.filler_bytes = 1, .full_from_us = MS, .full_until_us = SECOND};
    pace_shared(&world, ten_a_second, TURNS(granted(1, 50), granted(1, 70)));
    ASSERT_TIMES_MS(&world, 1070);
}

TEST(an_outage_is_told_once_and_loses_nothing)
{
    const pace_turn down = {PACE_DOWN, .cause = "down"}, refused = {PACE_REFUSED, .cause = "no"};
    virtual_world world = {.arrivals = ARRIVALS({0, "a\nb\nc\n"})};
    pace_shared(&world, ten_a_second,
                TURNS(granted(1, 0), down, down, down, down, down, down, refused, granted(1, 0),
                      granted(1, 0)));
    ASSERT_TIMES_MS(&world, 0, 3650, 3750);
    assert_string_equal(world.output, "a\nb\nc\n");
    assert_string_equal(world.said, "down; holding the input and retrying\n"
                                    "no; holding the input and retrying\n"
                                    "the shared limit answers again; going on\n");
}

TEST(a_closed_output_ends_an_outage)
{
    virtual_world world = {.filler_bytes = 1, .closes_us = MS};
    assert_int_equal(pace_shared(&world, ten_a_second, TURNS({.verdict = PACE_DOWN})).ask_count, 1);
    assert_int_equal(world.units, 0);
}

TEST(equal_rates_meet_in_one_queue_and_a_burst_goes_ahead)
{
    pace_queue second = pace_queue_of(&(pace_limit){1, SECOND, 1}, "k", false);
    pace_queue minute = pace_queue_of(&(pace_limit){60, 60 * SECOND, 3}, "k", false);
    pace_queue bytes = pace_queue_of(&(pace_limit){1, 7 * SECOND, 1}, "k", true);
    assert_string_equal(second.key, minute.key);
    assert_int_equal(second.limit.count, minute.limit.count);
    assert_string_equal(bytes.key, "pace:bytes:7000000:k");
    assert_int_equal(pace_queue_wait_us(&second, 1, 3 * SECOND), 3 * SECOND);
    assert_int_equal(pace_queue_wait_us(&minute, 1, 3 * SECOND), SECOND);
    assert_int_equal(pace_queue_wait_us(&minute, 1, SECOND), 0);
    g_free(second.key);
    g_free(minute.key);
    g_free(bytes.key);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_line_goes_at_once_and_the_last_ends_the_run),
        cmocka_unit_test(a_last_line_with_no_end_waits_its_turn),
        cmocka_unit_test(stalled_input_earns_no_burst),
        cmocka_unit_test(stalled_output_earns_no_burst),
        cmocka_unit_test(a_slow_line_counts_once_and_from_its_end),
        cmocka_unit_test(a_burst_goes_at_once_and_is_earned_again),
        cmocka_unit_test(late_waking_does_not_add_up),
        cmocka_unit_test(every_rate_is_exact_in_small_quanta),
        cmocka_unit_test(the_largest_figures_do_not_overflow),
        cmocka_unit_test(a_worker_waits_for_its_turn_and_keeps_its_own_limit),
        cmocka_unit_test(a_worker_asks_only_for_what_it_holds_and_spreads_it),
        cmocka_unit_test(a_slow_line_takes_one_turn),
        cmocka_unit_test(a_missed_turn_is_not_used_later),
        cmocka_unit_test(an_outage_is_told_once_and_loses_nothing),
        cmocka_unit_test(a_closed_output_ends_an_outage),
        cmocka_unit_test(equal_rates_meet_in_one_queue_and_a_burst_goes_ahead),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
