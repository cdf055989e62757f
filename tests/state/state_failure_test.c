/* A disk that takes no more. */
#include "state/fixture.h"

#include <signal.h>

static void fill_disk(void)
{
    limit_files_to(0);
}

static void free_disk(void)
{
    limit_files_to(RLIM_INFINITY);
}

static rn_state_file_health health(void)
{
    return rn_state_file_health_of(state_file());
}

static void await_recovery(void)
{
    free_disk();
    UNTIL(!health().is_failing);
    rn_state_file_settle(state_file());
}

TEST(deny_takes_the_charge_back_from_every_rule)
{
    const char *yaml = "rules:\n"
                       "- {name: a, limit: 5/day, durable: true, on_store_error: deny}\n"
                       "- {name: b, algorithm: leaky_bucket, limit: 5/day, durable: true}\n"
                       "- {name: c, algorithm: fixed_window, limit: 5/day}\n"
                       "- {name: d, algorithm: sliding_window, limit: 5/day}\n"
                       "- {name: e, algorithm: sliding_log, limit: 5/day, durable: true}\n"
                       "- {name: f, algorithm: concurrency, limit: 5, durable: true}\n";
    open_file(yaml);
    check("user", 1);
    fill_disk();
    for (int i = 0; i < 10; i++)
        check("user", 1);
    ration_decision denial = *decision;
    bool was_failing = health().is_failing;
    free_disk();
    assert_true(was_failing && denial.fell_back && !denial.allowed);
    assert_int_equal(denial.reason, RATION_REASON_STORE);
    assert_int_equal(denial.retry_after_us, G_USEC_PER_SEC);
    assert_int_equal(denial.delay_us, 0);
    assert_null(denial.ticket);
    assert_true(health().failed_commits >= 10);

    assert_true(check("user", 1)->allowed);
    assert_false(decision->fell_back);
    for (size_t i = 0; i < 6; i++)
        assert_int_equal(ration_decision_rule(decision, i)->remaining, 3);
    assert_int_equal(times_logged("warning: the state file"), 1);
    assert_int_equal(times_logged("info: the state file"), 1);
    crash();
    open_file(yaml);
    assert_int_equal(remaining("user", 1), 3);
    close_file();
}

TEST(deny_takes_the_charge_back_from_a_lone_rule_whose_key_is_known)
{
    for (ration_algorithm algorithm = 0; algorithm <= RATION_SLIDING_WINDOW; algorithm++) {
        g_autofree char *yaml = g_strdup_printf(
            "rules: [{name: a, algorithm: %s, limit: 5/day, durable: true, on_store_error: deny}]",
            ration_algorithm_name(algorithm));
        open_file(yaml);
        check("user", 1);
        now_ns += 10 * RATION_DAY;
        assert_int_equal(check("user", 1)->remaining, 4);
        fill_disk();
        ration_reason reason = check("user", 1)->reason;
        free_disk();
        assert_int_equal(reason, RATION_REASON_STORE);
        assert_int_equal(remaining("user", 1), 4);
        close_file();
    }
}

TEST(otherwise_memory_decides_and_the_file_catches_up_by_itself)
{
    const char *yaml =
        "rules:\n"
        "- {name: a, key: [user], algorithm: sliding_log, limit: 3/day, durable: true}\n"
        "- {name: b, limit: 9/day, durable: true, on_store_error: deny, shadow: true}";
    open_file(yaml);
    check("user", 2);
    fill_disk();
    int passed = 0;
    for (int i = 0; i < 5; i++, now_ns += RATION_SECOND)
        passed += check("user", 1)->allowed && decision->fell_back;
    bool refund_fell_back = ask_into(decision, RATION_REFUND, "user", 2)->fell_back;
    char *error = ban_somebody();
    await_recovery();
    assert_int_equal(passed, 3);
    assert_true(refund_fell_back);
    assert_non_null(strstr(error, "cannot be written"));
    g_free(error);

    crash();
    open_file(yaml);
    assert_int_equal(remaining("user", 1), 0);
    assert_int_equal(remaining("user", 2), 3);
    assert_int_equal(run_sql("SELECT count(*) FROM overrides"), 0);
    close_file();
}

TEST(a_failed_save_is_reported_and_keeps_what_was_durable)
{
    const char *yaml = "rules: [{name: a, match: {user: '*'}, limit: 5/day, durable: true},"
                       "        {name: b, match: {ip: '*'}, key: [ip], limit: 5/day}]";
    for (int round = 1; round <= 2; round++) {
        open_file(yaml);
        assert_int_equal(check("user", 1)->remaining, 5 - round);
        assert_int_equal(check_keys("ip", 0, 10000, 5), 50000);
        ration_decision_free(decision);
        g_autofree char *error = NULL;
        limit_files_to(200000);
        if (round == 1)
            ration_engine_free(engine);
        ration_status status = round == 2 ? ration_engine_close(engine, &error) : RATION_OK;
        free_disk();
        assert_int_equal(times_logged("cannot be written"), 1);
        assert_true(round == 1 || (status == RATION_ERROR_STORE && strstr(error, path)));
    }
}

TEST(a_writer_from_outside_is_a_failure_that_passes)
{
    open_file("rules: [{name: a, limit: 5/day, durable: true, on_store_error: deny}]");
    sqlite3 *other;
    sqlite3_open(path, &other);
    assert_int_equal(sqlite3_exec(other, "BEGIN IMMEDIATE", NULL, NULL, NULL), SQLITE_OK);
    assert_int_equal(check("user", 1)->reason, RATION_REASON_STORE);
    assert_int_equal(times_logged("is locked by another program"), 1);
    sqlite3_close(other);
    assert_int_equal(check("user", 1)->remaining, 4);
    close_file();
}

TEST(a_disk_that_fails_on_and_off_does_not_flood_the_log)
{
    open_file("rules: [{name: a, limit: 500/day, durable: true}]");
    for (int i = 0; i < 20; i++, now_ns += RATION_SECOND) {
        fill_disk();
        check("user", 1);
        free_disk();
        check("user", 1);
    }
    assert_true(health().failed_commits >= 20);
    assert_int_equal(times_logged("cannot be written"), 2);
    assert_int_equal(times_logged("is being written again"), 1);
    now_ns += RATION_MINUTE;
    ration_engine_tidy(engine);
    UNTIL(times_logged("is being written again") == 2);
    close_file();
}

TEST(a_file_that_was_deleted_is_a_failure)
{
    open_file("rules: [{name: a, limit: 5/day, durable: true, on_store_error: deny}]");
    assert_int_equal(g_remove(path), 0);
    assert_int_equal(check("user", 1)->reason, RATION_REASON_STORE);
    assert_int_equal(times_logged("was deleted or replaced"), 1);
    ration_decision_free(decision);
    assert_int_equal(ration_engine_close(engine, NULL), RATION_ERROR_STORE);
}

int main(void)
{
    signal(SIGXFSZ, SIG_IGN);
    const struct CMUnitTest tests[] = {
        STATE_TEST(deny_takes_the_charge_back_from_every_rule),
        STATE_TEST(deny_takes_the_charge_back_from_a_lone_rule_whose_key_is_known),
        STATE_TEST(otherwise_memory_decides_and_the_file_catches_up_by_itself),
        STATE_TEST(a_failed_save_is_reported_and_keeps_what_was_durable),
        STATE_TEST(a_writer_from_outside_is_a_failure_that_passes),
        STATE_TEST(a_disk_that_fails_on_and_off_does_not_flood_the_log),
        STATE_TEST(a_file_that_was_deleted_is_a_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
