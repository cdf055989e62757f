/* What an engine finds when it starts again. */
#include "state/fixture.h"
#include "support/random.h"

#include <sys/stat.h>

#define DAILY "rules: [{name: r, key: [user], limit: 5/day}]"

enum {
    TICKETS = 8
};

typedef struct side {
    ration_engine *engine;
    ration_decision *answer;
    char tickets[TICKETS][128];
} side;

static void ask_side(side *asked, ration_request request, size_t ticket)
{
    if (request.op == RATION_RELEASE)
        request =
            (ration_request){.op = request.op, .ticket = ration_text_of(asked->tickets[ticket])};
    ration_engine_decide(asked->engine, &request, asked->answer);
    if (asked->answer->ticket)
        g_strlcpy(asked->tickets[ticket], asked->answer->ticket, sizeof asked->tickets[ticket]);
}

static void ask_both(side *steady, side *restarted, uint64_t *seed)
{
    static const ration_op rare[] = {RATION_PEEK,    RATION_CHARGE,  RATION_REFUND, RATION_REFUND,
                                     RATION_RELEASE, RATION_RELEASE, RATION_RESET};
    static const ration_text rule = {"r", 1};
    ration_attribute user = {ration_text_of("user"), {&"abc"[random_up_to(seed, 2)], 1}};
    ration_request request = {.attributes = &user,
                              .attribute_count = 1,
                              .exact_cost = true,
                              .rules = &rule,
                              .rule_count = 1};
    request.op = one_in(seed, 3) ? rare[random_up_to(seed, G_N_ELEMENTS(rare) - 1)] : RATION_CHECK;
    request.cost = random_up_to(seed, 3);
    size_t ticket = random_up_to(seed, TICKETS - 1);
    ask_side(steady, request, ticket);
    ask_side(restarted, request, ticket);
    assert_int_equal(restarted->answer->status, steady->answer->status);
    assert_int_equal(restarted->answer->reason, steady->answer->reason);
    assert_int_equal(restarted->answer->remaining, steady->answer->remaining);
    assert_int_equal(restarted->answer->retry_after_us, steady->answer->retry_after_us);
    assert_int_equal(restarted->answer->reset_after_us, steady->answer->reset_after_us);
    assert_int_equal(restarted->answer->delay_us, steady->answer->delay_us);
}

static void compare_with_steady_engine(const char *terms, bool is_durable, bool crashes,
                                       uint64_t seed)
{
    g_autofree char *yaml = g_strdup_printf(
        "rules: [{name: r, key: [user], block_for: 2s, durable: %s, algorithm: %s}]",
        is_durable ? "true" : "false", terms);
    start(yaml);
    side steady = {engine, decision, {""}};
    side restarted = {0};
    now_ns = 1800000000 * RATION_SECOND;
    int denials = 0;
    for (int life = 0; life < 8; life++) {
        open_file(yaml);
        restarted.engine = engine;
        restarted.answer = decision;
        for (int step = 0; step < 50; step++) {
            now_ns += (int64_t)random_size(&seed, 0, 1500000) * 1000;
            ask_both(&steady, &restarted, &seed);
            denials += steady.answer->reason != RATION_REASON_NONE;
            if (crashes && !is_durable && (step == 49 || one_in(&seed, 4)))
                save();
            if (one_in(&seed, 4))
                ration_engine_tidy(engine);
        }
        (crashes ? crash : close_file)();
        now_ns += (int64_t)random_size(&seed, 0, 3000) * RATION_MILLISECOND;
    }
    assert_in_range(denials, 10, 300);
    ration_decision_free(steady.answer);
    ration_engine_free(steady.engine);
    g_remove(path);
}

static void compare_every_algorithm(bool is_durable, bool crashes)
{
    static const char *const terms[] = {
        "token_bucket, limit: 7/13s, burst: 12", "leaky_bucket, limit: 7/13s, burst: 12",
        "fixed_window, limit: 12/20s",           "sliding_log, limit: 12/20s",
        "sliding_window, limit: 12/20s",         "concurrency, limit: 12, hold_for: 20s"};
    for (size_t i = 0; i < G_N_ELEMENTS(terms); i++)
        compare_with_steady_engine(terms[i], is_durable, crashes, i + 1);
}

TEST(clean_stops_change_no_answer)
{
    compare_every_algorithm(false, false);
}

TEST(crashes_change_no_answer_of_a_durable_rule)
{
    compare_every_algorithm(true, true);
}

TEST(crashes_after_a_save_change_no_answer_of_any_rule)
{
    compare_every_algorithm(false, true);
}

TEST(a_debt_beyond_one_word_comes_back)
{
    const char *yaml = "rules: [{name: r, limit: 1000000000000000/400d, cost: 999999999999999}]";
    open_file(yaml);
    int64_t reset_after_us = check("user", 1)->reset_after_us;
    close_file();
    open_file(yaml);
    assert_int_equal(remaining("user", 1), 1);
    assert_int_equal(decision->reset_after_us, reset_after_us);
    close_file();
}

static int64_t take_direct(void)
{
    ration_direct_limit direct = {
        .key = ration_text_of("k"), .count = 5, .period_us = RATION_HOUR / 1000};
    ration_engine_counter(engine, "take", RATION_SLIDING_LOG, NULL, &direct.counter);
    ration_engine_submit_direct(engine, &(ration_request){0}, &(ration_direct){&direct, 1},
                                &decision, 1, NULL, NULL);
    return decision->remaining;
}

TEST(direct_counters_outlast_a_run_that_never_asks_for_them)
{
    open_file(DAILY);
    assert_int_equal(take_direct(), 4);
    close_file();
    open_file(DAILY);
    close_file();
    open_file(DAILY);
    assert_int_equal(take_direct(), 3);
    close_file();
}

TEST(a_crash_keeps_what_the_last_stop_saved)
{
    open_file(DAILY);
    check("user", 1);
    close_file();
    open_file(DAILY);
    assert_int_equal(remaining("user", 1), 4);
    crash();
    open_file(DAILY);
    assert_int_equal(remaining("user", 1), 4);
    close_file();
}

TEST(drained_keys_leave_the_file)
{
    open_file(DAILY);
    check_keys("user", 0, 20000, 1);
    close_file();
    struct stat full;
    assert_int_equal(stat(path, &full), 0);
    assert_int_equal(full.st_mode & 0777, 0600);

    now_ns += 24 * RATION_HOUR;
    open_file(DAILY);
    assert_int_equal(usage().keys, 0);
    check("user", 1);
    close_file();
    assert_int_equal(record_bytes(), 48);
    struct stat emptied;
    assert_int_equal(stat(path, &emptied), 0);
    assert_true(emptied.st_size < full.st_size / 10);

    open_file("rules: [{name: r, key: [user], limit: 5/h}]");
    assert_int_equal(times_logged("warning: the saved use of rule \"r\" is set aside"), 1);
    assert_int_equal(remaining("user", 1), 5);
    now_ns += 24 * RATION_HOUR;
    close_file();
    assert_int_equal(record_bytes(), 0);
}

#define NAMED(name) "rules: [{name: " name ", key: [user], limit: 5/day, durable: true}]"

TEST(starts_with_a_mistyped_name_lose_nothing)
{
    open_file(NAMED("monthly"));
    check("user", 1);
    close_file();
    open_file(NAMED("montly"));
    assert_int_equal(remaining("user", 1), 5);
    crash();
    open_file(NAMED("montly"));
    close_file();
    open_file(NAMED("monthly"));
    assert_int_equal(check("user", 1)->remaining, 3);
    crash();

    open_file(NAMED("montly"));
    reload(NAMED("monthly"), NULL);
    assert_int_equal(check("user", 1)->remaining, 2);
    crash();
    open_file(NAMED("monthly"));
    assert_int_equal(remaining("user", 1), 2);
    close_file();
}

TEST(state_above_the_memory_cap_is_all_kept)
{
    const char *yaml = "rules: [{name: r, key: [user], algorithm: sliding_log, limit: 2/day}]";
    open_file(yaml);
    for (int round = 0; round < 2; round++, now_ns += RATION_SECOND)
        assert_int_equal(check_keys("user", 0, 10000, 1), 10000);
    close_file();

    ration_engine_options small = on_file();
    small.memory_bytes = RATION_MIN_MEMORY;
    open_with(yaml, small);
    assert_int_equal(times_logged("above the memory cap of 65536"), 1);
    assert_int_equal(usage().keys, 10000);
    assert_int_equal(check_keys("user", 0, 10000, 1), 0);
    size_t loaded_bytes = usage().bytes;
    check_keys("user", 10000, 30000, 1);
    assert_true(usage().bytes <= loaded_bytes + RATION_MIN_MEMORY);
    close_file();
}

TEST(time_goes_on_from_a_file_that_is_ahead_of_the_clock)
{
    const char *yaml = "rules: [{name: r, key: [user], limit: 1/s}]";
    now_ns = g_get_real_time() * 1000 + 24 * RATION_HOUR;
    open_file("rules: [{name: r, key: [user], limit: 1/s, burst: 1000, cost: 1000}]");
    check("user", 1);
    close_file();

    open_with(yaml, (ration_engine_options){.state_path = path, .log = keep_line});
    assert_int_equal(times_logged("s behind the state file"), 1);
    int64_t wait_us = ask_into(decision, RATION_PEEK, "user", 1)->retry_after_us;
    assert_in_range(wait_us, 900 * G_USEC_PER_SEC, 1000 * G_USEC_PER_SEC);
    UNTIL(ask_into(decision, RATION_PEEK, "user", 1)->retry_after_us < wait_us);
    close_file();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STATE_TEST(clean_stops_change_no_answer),
        STATE_TEST(crashes_change_no_answer_of_a_durable_rule),
        STATE_TEST(crashes_after_a_save_change_no_answer_of_any_rule),
        STATE_TEST(a_debt_beyond_one_word_comes_back),
        STATE_TEST(direct_counters_outlast_a_run_that_never_asks_for_them),
        STATE_TEST(a_crash_keeps_what_the_last_stop_saved),
        STATE_TEST(drained_keys_leave_the_file),
        STATE_TEST(starts_with_a_mistyped_name_lose_nothing),
        STATE_TEST(state_above_the_memory_cap_is_all_kept),
        STATE_TEST(time_goes_on_from_a_file_that_is_ahead_of_the_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
