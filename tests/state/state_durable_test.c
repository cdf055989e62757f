/* Durable rules and overrides while an engine runs. */
#include "state/fixture.h"
#include "support/threads.h"

#include <semaphore.h>

#define RULE(terms) "rules: [{name: r, key: [user], " terms "}]"
#define PLAIN RULE("limit: 5/day")
#define DURABLE RULE("limit: 5/day, durable: true")

static uint64_t commits(void)
{
    return rn_state_file_health_of(state_file()).commits;
}

static void wake(void *semaphore)
{
    sem_post(semaphore);
}

static ration_status submit(ration_op op, sem_t *done)
{
    return ration_engine_submit(engine, &(ration_request){.op = op}, &decision, 1, wake, done);
}

TEST(only_a_change_waits_and_it_is_in_the_file_by_then)
{
    open_file(RULE("limit: 1/day, durable: true"));
    sem_t done;
    sem_init(&done, 0, 0);
    assert_int_equal(submit(RATION_PEEK, &done), RATION_OK);
    assert_int_equal(submit(RATION_CHECK, &done), RATION_PENDING);
    sem_wait(&done);
    assert_int_equal(record_bytes(), 48);
    assert_true(decision->allowed && !decision->fell_back);
    assert_int_equal(submit(RATION_CHECK, &done), RATION_OK);
    assert_false(decision->allowed);

    reload(PLAIN, NULL);
    assert_int_equal(submit(RATION_CHECK, &done), RATION_OK);
    assert_true(decision->allowed);
    close_file();
}

TEST(a_batch_is_one_commit_and_a_key_one_record)
{
    open_file(DURABLE);
    uint64_t before = commits();
    assert_int_equal(check_keys("user", 0, 100, 5), 500);
    assert_int_equal(commits(), before + 1);
    assert_int_equal(record_bytes(), 100 * 48);
    close_file();
}

static void check_long_key(const char *yaml, int64_t record_size)
{
    open_file(yaml);
    for (int i = 0; i < 2000; i++, now_ns += RATION_MILLISECOND)
        check("user", 1);
    g_autofree char *durable =
        g_strdup_printf("%.*s, durable: true}]", (int)strlen(yaml) - 2, yaml);
    reload(durable, NULL);
    int64_t before = record_bytes();
    assert_true(before > INT64_C(2000) * 16);
    check("user", 1);
    assert_int_equal(record_bytes() - before, record_size);
    crash();
    open_file(durable);
    assert_int_equal(remaining("user", 1), 9000 - 2001);
    close_file();
}

TEST(a_commit_does_not_grow_with_a_log_or_with_the_slots_held)
{
    check_long_key(RULE("algorithm: sliding_log, limit: 9000/day"), 48);
    check_long_key(RULE("algorithm: concurrency, limit: 9000"), 56);
}

TEST(a_rule_that_stops_being_durable_keeps_its_use)
{
    open_file(DURABLE);
    check("user", 1);
    reload(PLAIN, NULL);
    assert_int_equal(record_bytes(), 48);
    assert_int_equal(check("user", 1)->remaining, 3);
    reload(DURABLE, NULL);
    crash();
    open_file(DURABLE);
    assert_int_equal(remaining("user", 1), 3);
    close_file();
}

TEST(a_rule_that_goes_and_comes_back_has_its_use)
{
    open_file(DURABLE);
    check("user", 1);
    g_autofree char *going = NULL;
    reload(RULE("limit: 5/h, durable: true"), &going);
    assert_non_null(strstr(going, "starts afresh, as its period changed"));
    assert_non_null(strstr(going, "is set aside"));
    assert_int_equal(remaining("user", 1), 5);
    reload("rules: []", NULL);
    g_autofree char *coming = NULL;
    reload(DURABLE, &coming);
    assert_string_equal(coming, "rule \"r\" has its earlier use back\n");
    assert_int_equal(check("user", 1)->remaining, 3);
    reload("rules: []", NULL);
    crash();
    open_file(DURABLE);
    assert_int_equal(remaining("user", 1), 3);
    close_file();
}

TEST(use_that_is_set_aside_leaves_once_it_has_drained)
{
    open_file(DURABLE);
    check("user", 1);
    reload("rules: []", NULL);
    now_ns += 24 * RATION_HOUR;
    ration_engine_tidy(engine);
    reload("rules: []", NULL);
    assert_int_equal(record_bytes(), 0);
    assert_int_equal(run_sql("SELECT count(*) FROM counters WHERE name = 'user'"), 0);
    close_file();
}

TEST(the_file_stays_small_under_traffic_and_empties_when_idle)
{
    const char *yaml = RULE("limit: 1000/day, durable: true");
    open_file(yaml);
    for (int round = 0; round < 20; round++)
        check_keys("user", 0, 5000, 1);
    assert_true(record_bytes() < 2000000); /* of 4.8 MB that were appended */
    crash();
    open_file(yaml);
    for (uint64_t user = 0; user < 5000; user++)
        assert_int_equal(remaining("user", user), 980);
    rn_state_file_settle(state_file());
    now_ns += 2 * RATION_HOUR;
    ration_engine_tidy(engine);
    UNTIL(record_bytes() == 0);
    close_file();
}

#define LOGGED "{name: r, key: [user], algorithm: sliding_log, limit: 1000/day, durable: true}"

static void check_or_reload(void *context G_GNUC_UNUSED, unsigned index)
{
    ration_decision *answer = ration_decision_new(engine);
    for (int i = 0; i < 100; i++) {
        now_ns += RATION_MILLISECOND;
        ask_into(answer, RATION_CHECK, "user", 1);
        if (index < 2 && i % 5 == 0) {
            ration_policy *policy =
                parse(i % 2 ? "rules: [" LOGGED "]"
                            : "rules: [{name: other, limit: 1000/s, durable: true}, " LOGGED "]");
            ration_engine_reload(engine, policy, NULL);
            ration_policy_free(policy);
        }
    }
    ration_decision_free(answer);
}

TEST(racing_checks_and_reloads_lose_nothing)
{
    open_file("rules: [" LOGGED "]");
    race(check_or_reload, NULL);
    crash();
    open_file("rules: [" LOGGED "]");
    assert_int_equal(remaining("user", 1), 1000 - 100 * RACERS);
    close_file();
}

static ration_status ban(const char *user, int64_t duration_ns)
{
    ration_attribute attribute = {ration_text_of("user"), ration_text_of(user)};
    ration_override_key key = {.rule = "r", .attributes = &attribute, .attribute_count = 1};
    ration_override_terms terms = {RATION_OVERRIDE_BAN, .duration_us = duration_ns / 1000,
                                   .note = "it's \"x\""};
    return ration_engine_set_override(engine, &key, &terms, NULL, NULL);
}

TEST(overrides_survive_a_crash_until_they_expire_or_are_removed)
{
    open_file(PLAIN);
    assert_int_equal(ban("1", RATION_HOUR), RATION_OK);
    assert_int_equal(ban("2", RATION_MINUTE), RATION_OK);
    assert_int_equal(ban("3", RATION_HOUR), RATION_OK);
    ration_override_key third = {.rule = "r",
                                 .attributes = &(ration_attribute){{"user", 4}, {"3", 1}},
                                 .attribute_count = 1};
    assert_int_equal(ration_engine_remove_override(engine, &third, NULL, NULL), RATION_OK);
    crash();
    now_ns += 2 * RATION_MINUTE;
    open_file(PLAIN);
    assert_false(check("user", 1)->allowed);
    assert_true(check("user", 2)->allowed);
    assert_true(check("user", 3)->allowed);
    assert_int_equal(run_sql("SELECT count(*) FROM overrides"), 1);
    close_file();
}

TEST(a_durable_rule_without_a_store_is_refused_on_request)
{
    start(DURABLE);
    assert_int_equal(check("user", 1)->remaining, 4);
    stop();

    ration_engine_options strict = {.needs_durable_store = true};
    ration_policy *policy = parse(DURABLE);
    g_autofree char *error = NULL;
    assert_int_equal(ration_engine_new(policy, &strict, &engine, &error), RATION_ERROR_STORE);
    assert_non_null(strstr(error, "rule \"r\" is durable"));

    start_with(RULE("limit: 7/day"), strict);
    g_autofree char *notes = NULL;
    assert_int_equal(ration_engine_reload(engine, policy, &notes), RATION_ERROR_STORE);
    assert_string_equal(notes, error);
    assert_int_equal(remaining("user", 1), 7);
    ration_policy_free(policy);
    stop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STATE_TEST(only_a_change_waits_and_it_is_in_the_file_by_then),
        STATE_TEST(a_batch_is_one_commit_and_a_key_one_record),
        STATE_TEST(a_commit_does_not_grow_with_a_log_or_with_the_slots_held),
        STATE_TEST(a_rule_that_stops_being_durable_keeps_its_use),
        STATE_TEST(a_rule_that_goes_and_comes_back_has_its_use),
        STATE_TEST(use_that_is_set_aside_leaves_once_it_has_drained),
        STATE_TEST(the_file_stays_small_under_traffic_and_empties_when_idle),
        STATE_TEST(racing_checks_and_reloads_lose_nothing),
        STATE_TEST(overrides_survive_a_crash_until_they_expire_or_are_removed),
        STATE_TEST(a_durable_rule_without_a_store_is_refused_on_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
