/* Meters and statistics, through the shared library. */
#include "engine/fixture.h"

#include <pthread.h>

static ration_meter *meter;
static ration_statistics *statistics;

static ration_denial denials[4];
static size_t denial_count;

static void note_denial(void *context, const ration_denial *denial)
{
    assert_in_range(denial_count, 0, 3);
    ((ration_denial *)context)[denial_count++] = *denial;
}

static void start_counting(const char *yaml)
{
    start_with(yaml, (ration_engine_options){.memory_bytes = 1 << 20});
    assert_int_equal(ration_engine_add_meter(engine, note_denial, denials, &meter), RATION_OK);
}

/* Returns how many denials the meter told of. */
static size_t count(ration_decision *answer)
{
    denial_count = 0;
    ration_meter_count(meter, &answer, 1);
    return denial_count;
}

static void read_statistics(void)
{
    ration_statistics_free(statistics);
    assert_int_equal(ration_engine_statistics(engine, &statistics), RATION_OK);
}

static int free_statistics(void **state)
{
    (void)state;
    ration_statistics_free(statistics);
    return 0;
}

static void assert_rule(size_t index, const char *name, uint64_t allowed, uint64_t denied,
                        uint64_t shadow)
{
    const ration_rule_statistics *rule = ration_statistics_rule(statistics, index);
    assert_string_equal(rule->name, name);
    assert_int_equal(ration_rule_statistics_checks(rule, RATION_OUTCOME_ALLOWED), allowed);
    assert_int_equal(ration_rule_statistics_checks(rule, RATION_OUTCOME_DENIED), denied);
    assert_int_equal(ration_rule_statistics_checks(rule, RATION_OUTCOME_SHADOW), shadow);
}

static ration_direct_limit limit_of(const char *name, ration_algorithm algorithm, uint64_t units)
{
    ration_direct_limit limit = {.count = units, .period_us = RATION_DAY / 1000};
    assert_int_equal(ration_engine_counter(engine, name, algorithm, NULL, &limit.counter),
                     RATION_OK);
    return limit;
}

static void check_direct(const ration_direct_limit *limits, size_t limit_count)
{
    ration_engine_submit_direct(engine, &(ration_request){0}, &(ration_direct){limits, limit_count},
                                &decision, 1, NULL, NULL);
    count(decision);
}

TEST(only_what_a_meter_sees_is_counted)
{
    start_counting("rules: [{name: user, key: [user], limit: 2/day}, "
                   "{name: team, key: [team], limit: 9/day}, "
                   "{name: watch, limit: 2/day, shadow: true}]");
    check("user", 2);
    assert_int_equal(count(check("user", 1)), 0);
    assert_int_equal(count(check("user", 1)), 1);
    assert_true(denials[0].index == 2 && denials[0].shadow);
    now_ns += RATION_SECOND;
    assert_int_equal(count(check("user", 1)), 2);
    assert_true(denials[0].decision == decision && denials[0].index == 0 && !denials[0].shadow);
    assert_int_equal(denials[0].time_us, 1000000);
    assert_int_equal(denials[0].retry_after_us, decision->retry_after_us);
    assert_int_equal(denials[0].reason, RATION_REASON_LIMIT);
    assert_int_equal(count(ask_into(decision, RATION_PEEK, "user", 1)), 0);
    assert_int_equal(count(ask_into(decision, (ration_op)99, "user", 1)), 0);
    read_statistics();
    stop();

    assert_int_equal(ration_statistics_checks(statistics, RATION_OUTCOME_ALLOWED), 2);
    assert_int_equal(ration_statistics_checks(statistics, RATION_OUTCOME_DENIED), 1);
    assert_int_equal(ration_statistics_denials(statistics, RATION_REASON_LIMIT), 1);
    assert_int_equal(ration_statistics_operations(statistics, RATION_CHECK), 3);
    assert_int_equal(ration_statistics_operations(statistics, RATION_PEEK), 1);
    assert_int_equal(statistics->errors, 1);
    assert_int_equal(statistics->memory_cap_bytes, 1 << 20);
    assert_rule(0, "user", 2, 1, 0);
    assert_rule(1, "team", 2, 0, 0);
    assert_rule(2, "watch", 1, 0, 2);
    assert_int_equal(ration_statistics_rule(statistics, 1)->empty_keys, 3);
    assert_int_equal(ration_statistics_rule(statistics, 1)->current_count, 9);
}

static ration_decision *send_ticket(ration_op op, const char *ticket)
{
    ration_engine_decide(
        engine, &(ration_request){.op = op, .cost = 1, .ticket = ration_text_of(ticket)}, decision);
    return decision;
}

TEST(an_expired_ticket_is_no_denial)
{
    start_counting("rules: [{name: brief, limit: 9/day, reserve: true, hold_for: 1s}, "
                   "{name: long, limit: 9/day, reserve: true, hold_for: 1h}]");
    char ticket[512];
    snprintf(ticket, sizeof ticket, "%s", check("user", 1)->ticket);
    now_ns += 2 * RATION_SECOND;
    assert_int_equal(count(send_ticket(RATION_RENEW, ticket)), 0);
    assert_int_equal(count(send_ticket(RATION_SETTLE, ticket)), 0);
    assert_int_equal(count(send_ticket(RATION_SETTLE, ticket)), 0);
    read_statistics();
    stop();

    assert_int_equal(ration_statistics_operations(statistics, RATION_SETTLE), 2);
    assert_int_equal(ration_statistics_expired(statistics, RATION_SETTLE), 1);
    assert_int_equal(ration_statistics_expired(statistics, RATION_RENEW), 0);
    assert_int_equal(ration_statistics_expired(statistics, (ration_op)99), 0);
    assert_int_equal(ration_statistics_denials(statistics, RATION_REASON_EXPIRED), 0);
    const ration_rule_statistics *brief = ration_statistics_rule(statistics, 0);
    const ration_rule_statistics *lasting = ration_statistics_rule(statistics, 1);
    assert_int_equal(ration_rule_statistics_expired(brief, RATION_SETTLE), 2);
    assert_int_equal(ration_rule_statistics_expired(brief, RATION_RENEW), 1);
    assert_int_equal(ration_rule_statistics_expired(lasting, RATION_SETTLE), 1);
    assert_int_equal(ration_rule_statistics_expired(lasting, RATION_RENEW), 0);
    assert_rule(0, "brief", 0, 0, 0);
}

static ration_share shares[4];
static size_t share_count;

static void note_share(void *context, const ration_share *share)
{
    assert_in_range(share_count, 0, 3);
    ((ration_share *)context)[share_count++] = *share;
}

TEST(a_meter_tells_of_the_shares_of_fair_rules_only)
{
    start_counting("rules: [{name: plain, limit: 9/day, reserve: true}, "
                   "{name: fair, limit: 1/day, fair_by: tenant, reserve: true}]");
    ration_meter_watch_shares(meter, note_share, shares);
    count(check("tenant", 1));
    char ticket[512];
    snprintf(ticket, sizeof ticket, "%s", decision->ticket);
    count(check("tenant", 1));
    count(send_ticket(RATION_RENEW, ticket));
    count(send_ticket(RATION_SETTLE, ticket));
    count(send_ticket(RATION_SETTLE, ticket));
    ration_meter_watch_shares(meter, NULL, NULL);
    count(check("tenant", 1));
    stop();

    assert_int_equal(share_count, 3);
    assert_true(shares[0].index == 1 && !shares[0].denied && shares[0].reservation);
    assert_true(shares[1].op == RATION_CHECK && shares[1].denied && !shares[1].reservation);
    assert_true(shares[2].op == RATION_SETTLE && shares[2].reservation == shares[0].reservation);
}

TEST(what_is_out_of_range_is_nothing)
{
    start_counting("rules: [{name: r, limit: 1/day}]");
    read_statistics();
    assert_null(ration_statistics_rule(statistics, 1));
    assert_int_equal(ration_statistics_operations(statistics, (ration_op)99), 0);
    assert_int_equal(ration_statistics_denials(statistics, (ration_reason)-1), 0);
    assert_int_equal(ration_statistics_checks(statistics, (ration_outcome)99), 0);
    assert_null(ration_outcome_name((ration_outcome)99));
    assert_int_equal(ration_engine_statistics(engine, NULL), RATION_ERROR_ARGUMENT);
    assert_int_equal(ration_engine_add_meter(NULL, NULL, NULL, &meter), RATION_ERROR_ARGUMENT);
    assert_null(meter);
    stop();
}

TEST(any_of_limits_deny_together)
{
    start_counting("rules: [{name: r, limit: 1/day}]");
    ration_direct_limit limits[] = {
        limit_of("a", RATION_FIXED_WINDOW, 1), limit_of("b", RATION_FIXED_WINDOW, 2),
        limit_of("c", RATION_FIXED_WINDOW, 1), limit_of("d", RATION_FIXED_WINDOW, 1)};
    limits[0].any_of = limits[1].any_of = limits[2].any_of = true;
    limits[2].shadow = limits[3].peeks = true;
    for (int i = 0; i < 5; i++)
        check_direct(limits, 4);
    assert_int_equal(denial_count, 3);
    assert_true(!denials[0].shadow && !denials[1].shadow && denials[2].shadow);
    read_statistics();
    assert_int_equal(ration_statistics_checks(statistics, RATION_OUTCOME_DENIED), 3);
    assert_rule(1, "a", 1, 3, 1);
    assert_rule(2, "b", 2, 3, 0);
    assert_rule(3, "c", 1, 0, 4);
    assert_rule(4, "d", 0, 0, 0);
    stop();
}

TEST(direct_limits_count_by_name_from_their_first_use)
{
    start_counting("rules: [{name: r, limit: 1/day}]");
    ration_direct_limit limits[] = {
        limit_of("twin", RATION_FIXED_WINDOW, 1), limit_of("twin", RATION_TOKEN_BUCKET, 1),
        limit_of("r", RATION_TOKEN_BUCKET, 1), limit_of("unused", RATION_TOKEN_BUCKET, 1)};
    check_direct(limits, 3);
    assert_int_equal(strlen(ration_decision_key_id(decision, 0)), 48);
    read_statistics();
    assert_int_equal(statistics->rule_count, 2);
    assert_rule(0, "r", 1, 0, 0);
    assert_rule(1, "twin", 2, 0, 0);
    assert_int_equal(ration_statistics_rule(statistics, 1)->rule_index, RATION_DIRECT);
    stop();
}

TEST(a_decision_gives_the_id_that_an_override_takes)
{
    start_counting("rules: [{name: r, key: [user], limit: 9/day}]");
    ration_override_key key = {.id = ration_decision_key_id(check("user", 1), 0)};
    ration_override_terms ban = {.kind = RATION_OVERRIDE_BAN, .duration_us = 1000000};
    assert_int_equal(ration_engine_set_override(engine, &key, &ban, NULL, NULL), RATION_OK);
    count(check("user", 1));
    read_statistics();
    assert_int_equal(ration_statistics_denials(statistics, RATION_REASON_BLOCKED), 1);
    assert_int_equal(statistics->override_count, 1);
    assert_ptr_equal(statistics->policy, ration_decision_policy(decision));
    stop();
}

enum {
    THREADS = 4,
    CHECKS = 5000
};

static void *check_often(void *own_meter)
{
    ration_decision *answer = ration_decision_new(engine);
    for (int i = 0; i < CHECKS; i++) {
        ask_into(answer, RATION_CHECK, "user", 1);
        ration_meter_count(own_meter, &answer, 1);
    }
    ration_decision_free(answer);
    return NULL;
}

TEST(threads_lose_no_count_to_each_other_or_to_reloads)
{
    start_counting("rules: [{name: r, limit: 0/day}]");
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        if (i % 2 == 0)
            ration_engine_add_meter(engine, NULL, NULL, &meter);
        pthread_create(&threads[i], NULL, check_often, meter);
    }
    for (int i = 0; i < 100; i++) {
        reload(i % 2 ? "rules: [{name: r, limit: 0/day}]" : "rules: [{name: r, limit: 0/s}]", NULL);
        read_statistics();
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    read_statistics();
    assert_rule(0, "r", 0, (uint64_t)THREADS * CHECKS, 0);
    stop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_a_meter_sees_is_counted),
        cmocka_unit_test(an_expired_ticket_is_no_denial),
        cmocka_unit_test(a_meter_tells_of_the_shares_of_fair_rules_only),
        cmocka_unit_test(what_is_out_of_range_is_nothing),
        cmocka_unit_test(any_of_limits_deny_together),
        cmocka_unit_test(direct_limits_count_by_name_from_their_first_use),
        cmocka_unit_test(a_decision_gives_the_id_that_an_override_takes),
        cmocka_unit_test(threads_lose_no_count_to_each_other_or_to_reloads),
    };
    return cmocka_run_group_tests(tests, NULL, free_statistics);
}
