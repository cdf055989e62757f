/* Keys in Redis: their names, slots and lifetimes, what a decision costs, and the heartbeat. */
#include "script/claims.h"

#include <stdlib.h>

#define HOUR_US (60 * MINUTE_US)

/* The digest is BLAKE2b-128, as `b2sum -l 128` gives it, and the slots are CLUSTER KEYSLOT's. */
TEST(names_and_slots_are_those_of_format_1)
{
    rn_script_claim claim = start_with(RATION_TOKEN_BUCKET, 10, MINUTE_US);
    claim.digest = rn_digest_of(ration_text_of("alice"));
    claim.rule_id = 1;
    run(RATION_CHECK, 0, claim, 1);
    assert_string_equal(only_key(), RIG_PREFIX "1:{abWVdZn5GOJ2o9JCis3Jlw}AQAAAAAAAAA");
    assert_int_equal(rn_digest_slot(&claim.digest), 10354);
    assert_int_equal(rn_heartbeat_slot(), 9928);
}

static void assert_lives_past(rn_script_claim answer, int64_t spare_us)
{
    int64_t lifetime_us = rig_command("PTTL %s", only_key())->integer * 1000;
    int64_t needed_us = answer.charged_at + answer.outcome.reset_after - rig_now_us();
    assert_in_range(lifetime_us, needed_us, answer.outcome.reset_after + spare_us + 61 * SECOND_US);
}

TEST(a_key_lives_as_long_as_its_use_or_its_block)
{
    EACH_ALGORITHM (algorithm) {
        rn_script_claim claim = start_with(algorithm, 10, 399 * DAY_US);
        claim.block_for = 4000 * DAY_US;
        assert_lives_past(claim = run(RATION_CHECK, REAL_TIME, claim, 1), 0);
        assert_lives_past(claim = run(RATION_CHECK, REAL_TIME, claim, 9), 0);
        assert_lives_past(claim = run(RATION_CHECK, REAL_TIME, claim, 1), 0);
        assert_int_equal(claim.outcome.reset_after, claim.block_for);
        assert_lives_past(run(RATION_REFUND, REAL_TIME, claim, 10), 0);
    }
}

TEST(a_bucket_that_is_checked_alone_lives_as_long_as_its_use)
{
    rn_script_claim claim = start_with(RATION_TOKEN_BUCKET, 7, DAY_US);
    assert_lives_past(run(RATION_CHECK, REAL_TIME, claim, 1), 0);
    for (int i = 1; i < 7; i++)
        assert_lives_past(run(RATION_CHECK, REAL_TIME, claim, 1), DAY_US);
    assert_int_equal(run(RATION_CHECK, REAL_TIME, claim, 1).reason, RATION_REASON_LIMIT);

    /* A refund shortens its life, and a larger burst lets it outgrow the time to spare. */
    assert_lives_past(run(RATION_CHARGE, REAL_TIME, run(RATION_REFUND, REAL_TIME, claim, 7), 1), 0);
    assert_lives_past(run(RATION_CHECK, REAL_TIME, claim, 1), DAY_US);
    rn_limit larger = *claim.limit;
    larger.burst = 70;
    claim.limit = &larger;
    assert_lives_past(run(RATION_CHECK, REAL_TIME, claim, 50), 10 * DAY_US);
}

/* Neighbours with one limit and cost travel as a run, which each of these differences must end. */
TEST(lone_checks_in_one_call_each_get_their_own_answer)
{
    static const struct {
        uint64_t rule_id, count, cost, remaining;
    } checks[] = {{1, 10, 1, 9},  {2, 10, 1, 9},  {3, 10, 1, 9},  {4, 10, 2, 8},  {5, 20, 2, 18},
                  {6, 20, 2, 18}, {5, 20, 2, 16}, {6, 20, 2, 16}, {7, 20, 2, 18}, {7, 20, 2, 16}};
    enum {
        COUNT = G_N_ELEMENTS(checks)
    };
    rn_limit limits[COUNT];
    rn_script_claim claims[COUNT];
    rn_script_claim *claim_pointers[COUNT];
    rn_script_job jobs[COUNT];
    rn_script_job *job_pointers[COUNT];
    rig_command("FLUSHALL");
    for (size_t i = 0; i < COUNT; i++) {
        limits[i] = limit_of(RATION_TOKEN_BUCKET, checks[i].count, DAY_US);
        claims[i] = (rn_script_claim){
            .rule_id = checks[i].rule_id, .limit = &limits[i], .cost = checks[i].cost};
        claim_pointers[i] = &claims[i];
        jobs[i] = (rn_script_job){.now = REAL_TIME, .claims = &claim_pointers[i], .claim_count = 1};
        job_pointers[i] = &jobs[i];
    }
    rig_run(job_pointers, COUNT);
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(claims[i].outcome.remaining, checks[i].remaining);
    assert_int_equal(rig_assert_all_expire(), 7);
}

TEST(a_key_of_virtual_time_lives_a_day_more)
{
    EACH_ALGORITHM (algorithm) {
        run(RATION_CHECK, 0, start_with(algorithm, 10, 1), 1);
        assert_true(rig_command("TTL %s", only_key())->integer > 23LL * 3600);
    }
}

TEST(what_leaves_no_use_makes_no_key)
{
    EACH_ALGORITHM (algorithm) {
        rn_script_claim claim = start_with(algorithm, 10, MINUTE_US);
        for (ration_op op = RATION_CHECK; op <= RATION_REPORT; op++)
            run(op, REAL_TIME, claim, op == RATION_CHARGE ? 0 : 11);
        assert_int_equal(rig_command("DBSIZE")->integer, 0);
    }
}

/* A calendar whose windows end at one given instant, and each day from there. */
static rn_window day_at(const rn_limit *limit, int64_t now_us)
{
    int64_t into_us = ((now_us - *(int64_t *)limit->calendar) % DAY_US + DAY_US) % DAY_US;
    return (rn_window){now_us - into_us, now_us - into_us + DAY_US};
}

TEST(redis_picks_the_calendar_window_by_its_own_clock)
{
    for (int64_t side = -1; side <= 1; side += 2) {
        rn_script_claim claim = start_with(RATION_FIXED_WINDOW, 10, DAY_US);
        int64_t now_us = rig_now_us();
        int64_t edge_us = now_us + side * 10 * MINUTE_US;
        rn_limit limit = *claim.limit;
        limit.calendar_window = day_at;
        limit.calendar = &edge_us;
        claim.limit = &limit;
        rn_script_job job = {
            .now = REAL_TIME, .claims = (rn_script_claim *[]){&claim}, .claim_count = 1};
        int64_t across_the_edge_us = now_us + side * 20 * MINUTE_US;
        assert_null(rig_try((rn_script_job *[]){&job}, 1, across_the_edge_us, INT64_MAX));
        assert_int_equal(claim.charged_at + claim.outcome.reset_after, day_at(&limit, now_us).end);
    }
}

TEST(a_job_may_have_a_claim_for_every_rule_of_the_largest_policy)
{
    rn_script_claim model = start_with(RATION_FIXED_WINDOW, 1, MINUTE_US);
    g_autofree rn_script_claim *claims = g_new(rn_script_claim, RATION_MAX_RULES);
    g_autofree rn_script_claim **pointers = g_new(rn_script_claim *, RATION_MAX_RULES);
    for (size_t i = 0; i < RATION_MAX_RULES; i++) {
        claims[i] = model;
        claims[i].rule_id = i;
        pointers[i] = &claims[i];
    }
    rn_script_job job = {.claims = pointers, .claim_count = RATION_MAX_RULES};
    for (int turn = 0; turn < 2; turn++) {
        rig_run((rn_script_job *[]){&job}, 1);
        for (size_t i = 0; i < RATION_MAX_RULES; i++)
            assert_int_equal(claims[i].reason, turn ? RATION_REASON_LIMIT : RATION_REASON_NONE);
    }
    assert_int_equal(rig_assert_all_expire(), RATION_MAX_RULES);
}

static long commands_so_far(void)
{
    const char *name = "total_commands_processed:";
    return strtol(strstr(rig_command("INFO stats")->str, name) + strlen(name), NULL, 10);
}

static const ration_algorithm plain_algorithms[] = {RATION_TOKEN_BUCKET, RATION_FIXED_WINDOW,
                                                    RATION_SLIDING_WINDOW};

static int64_t renewed_at(const char *epoch_key)
{
    double renewed;
    memcpy(&renewed, rig_command("GET %s", epoch_key)->str + sizeof renewed, sizeof renewed);
    return (int64_t)renewed;
}

/* A call of one check, as on a Cluster, takes the shortest way through the script. */
TEST(a_lone_check_takes_three_commands_and_minds_the_epoch)
{
    for (size_t i = 0; i < G_N_ELEMENTS(plain_algorithms); i++) {
        rn_script_claim claim = start_with(plain_algorithms[i], 3, 399 * DAY_US);
        rig_use_epoch(true);
        g_autofree char *epoch_key = g_strdup(only_key());
        double long_ago = 1;
        for (uint64_t used = 1; used <= 4; used++) {
            rig_command("SETRANGE %s 8 %b", epoch_key, &long_ago, sizeof long_ago);
            long before = commands_so_far();
            claim = run(RATION_CHECK, REAL_TIME, claim, 1);
            /* INFO and EVALSHA, TIME and MGET, the charge and the renewal */
            assert_int_equal(commands_so_far() - before, 5 + (used <= 3));
            assert_int_equal(claim.outcome.used, MIN(used, 3));
            assert_int_equal(renewed_at(epoch_key), claim.told.at);
        }
        assert_int_equal(rig_assert_all_expire(), 2);

        rig_command("DEL %s", epoch_key);
        assert_lives_past(claim, 399 * DAY_US);
        g_autofree char *key = g_strdup(only_key());
        rig_command("DEL %s", key);
        rn_script_job job = {
            .now = REAL_TIME, .claims = (rn_script_claim *[]){&claim}, .claim_count = 1};
        assert_non_null(rig_try((rn_script_job *[]){&job}, 1, rig_now_us(), INT64_MAX));
        assert_string_equal(only_key(), epoch_key);

        rig_use_epoch(true);
        rig_command("HSET %s a b", key);
        assert_true(run(RATION_CHECK, REAL_TIME, claim, 1).failed);
        assert_string_equal(rig_command("HGET %s a", key)->str, "b");
        rig_use_epoch(false);
    }
}

/* The products that decide it differ by 1, and are the same double. */
TEST(a_large_sliding_window_is_exact_at_its_edge)
{
    uint64_t count = (UINT64_C(1) << 30) + 1;
    rn_script_claim claim = start_with(RATION_SLIDING_WINDOW, count, (int64_t)count - 1);
    int64_t period_us = claim.limit->period;
    assert_true(run(RATION_CHECK, 0, claim, count - 2).charged);
    assert_false(run(RATION_CHECK, period_us + 1, claim, 3).charged);
    assert_int_equal(remaining_at(period_us + 1, claim), 2);
    assert_true(run(RATION_CHECK, period_us + 2, claim, 3).charged);
}

enum {
    LONG = 5000
};

static rn_script_claim fill_one_a_microsecond(ration_algorithm algorithm)
{
    rn_script_claim claim = start_with(algorithm, LONG, MINUTE_US);
    g_autofree rn_script_job *jobs = g_new(rn_script_job, LONG);
    g_autofree rn_script_job **pointers = g_new(rn_script_job *, LONG);
    rn_script_claim *claims[] = {&claim};
    for (int i = 0; i < LONG; i++) {
        jobs[i] = (rn_script_job){.now = i, .hold = new_hold(), .claims = claims, .claim_count = 1};
        pointers[i] = &jobs[i];
    }
    rig_run(pointers, LONG);
    return claim;
}

TEST(a_check_reads_little_of_a_long_log)
{
    rn_script_claim claim = fill_one_a_microsecond(RATION_SLIDING_LOG);
    long before = commands_so_far();
    assert_int_equal(run(RATION_CHECK, LONG, claim, 1).outcome.retry_after, MINUTE_US - LONG);
    assert_true(run(RATION_CHECK, MINUTE_US, claim, 1).charged);
    assert_in_range(commands_so_far() - before, 2, 24);

    before = commands_so_far();
    assert_int_equal(run(RATION_CHECK, MINUTE_US, claim, 3000).outcome.retry_after, 3000);
    assert_true(run(RATION_CHECK, MINUTE_US + 3000, claim, 3000).charged);
    assert_in_range(commands_so_far() - before, 2, 70);
    assert_int_equal(rig_command("LLEN %s", only_key())->integer, LONG - 3000 + 2);
}

TEST(many_holds_are_counted_and_dropped)
{
    rn_script_claim claim = fill_one_a_microsecond(RATION_CONCURRENCY);
    assert_int_equal(run(RATION_CHECK, LONG, claim, 3000).outcome.retry_after,
                     MINUTE_US + 2999 - LONG);
    assert_int_equal(run(RATION_CHECK, MINUTE_US + 4499, claim, 1).outcome.remaining, 4499);
    assert_int_equal(rig_command("ZCARD %s", only_key())->integer, 2 * 501 + 1);
    assert_int_equal(run(RATION_CHECK, HOUR_US, claim, 1).outcome.remaining, LONG - 1);
    assert_int_equal(rig_command("ZCARD %s", only_key())->integer, 2 + 1);
}

/* Hold number n, from 0, costs 1 + n % `costs` and is taken at that microsecond. */
static rn_script_claim start_with_holds(int count, int costs)
{
    enum {
        AT_ONCE = 500
    };
    rn_script_claim claim = start_with(RATION_CONCURRENCY, 1000000, MINUTE_US);
    static rn_script_claim claims[AT_ONCE], *claim_pointers[AT_ONCE];
    static rn_script_job jobs[AT_ONCE], *job_pointers[AT_ONCE];
    for (int number = 0; number < count; number++) {
        int i = number % AT_ONCE;
        claims[i] = claim;
        claims[i].cost = 1 + (uint64_t)(number % costs);
        claim_pointers[i] = &claims[i];
        jobs[i] = (rn_script_job){RATION_CHARGE, .now = number, .hold = new_hold(),
                                  .claims = &claim_pointers[i], .claim_count = 1};
        job_pointers[i] = &jobs[i];
        if (i == AT_ONCE - 1)
            rig_run(job_pointers, AT_ONCE);
    }
    return claim;
}

TEST(a_call_removes_a_bounded_number_of_expired_holds)
{
    rn_script_claim claim = start_with_holds(52000, 2);
    rn_script_job job = {RATION_CHECK, .now = MINUTE_US + 49999, .hold = new_hold(),
                         .claims = (rn_script_claim *[]){&claim}, .claim_count = 1};
    const char *key = only_key();
    do {
        long long before = rig_command("ZCARD %s", key)->integer;
        assert_null(rig_try((rn_script_job *[]){&job}, 1, 0, INT64_MAX));
        assert_true(before - rig_command("ZCARD %s", key)->integer <= 2 * 1000);
    } while (job.is_put_off);
    assert_true(claim.charged);
    assert_int_equal(claim.outcome.remaining, 1000000 - 3000 - 1);
    rig_assert_all_expire();
}

TEST(the_wait_for_many_holds_is_found_without_reading_them)
{
    rn_script_claim claim = start_with_holds(5000, 1);
    rig_command("CONFIG RESETSTAT");
    claim = run(RATION_CHECK, MINUTE_US + 9, claim, 1000000 - 1000);
    assert_int_equal(claim.outcome.retry_after, 3999 - 9);
    assert_non_null(strstr(rig_command("INFO commandstats")->str, "zrangebyscore:calls=3,"));
    claim = run(RATION_CHECK, MINUTE_US - 1, start_with_holds(5000, 2), 1000000 - 1500);
    assert_in_range(claim.outcome.retry_after, 4000, 5000);
}

TEST(a_denial_in_real_time_drops_expired_holds)
{
    rn_script_claim claim = start_with(RATION_CONCURRENCY, 10, HOUR_US);
    int64_t now_us = rig_now_us();
    run(RATION_CHECK, now_us - 80 * MINUTE_US, claim, 1);
    run(RATION_CHECK, now_us - 30 * MINUTE_US, claim, 2);
    assert_int_equal(run(RATION_CHECK, REAL_TIME, claim, 9).outcome.remaining, 8);
    assert_int_equal(rig_command("ZCARD %s", only_key())->integer, 2 + 1);
    assert_int_equal(remaining_at(REAL_TIME, claim), 8);
}

TEST(the_heartbeat_counts_the_nodes_heard_from_lately)
{
    rig_command("FLUSHALL");
    assert_int_equal(rig_heartbeat(1, false), 1);
    assert_string_equal(only_key(), RIG_PREFIX "1:{nodes}");
    long long now_ms = rig_now_us() / 1000;
    rig_command("ZADD %s %lld silent %lld ahead", only_key(), now_ms - 5000, now_ms + 3600000);
    assert_int_equal(rig_heartbeat(UINT64_MAX, false), 2);
    assert_int_equal(rig_heartbeat(1, false), 2);
    assert_int_equal(rig_heartbeat(1, true), 1);
    assert_int_equal(rig_assert_all_expire(), 1);
    assert_int_equal(rig_heartbeat(UINT64_MAX, true), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_and_slots_are_those_of_format_1),
        cmocka_unit_test(a_key_lives_as_long_as_its_use_or_its_block),
        cmocka_unit_test(a_bucket_that_is_checked_alone_lives_as_long_as_its_use),
        cmocka_unit_test(lone_checks_in_one_call_each_get_their_own_answer),
        cmocka_unit_test(a_key_of_virtual_time_lives_a_day_more),
        cmocka_unit_test(what_leaves_no_use_makes_no_key),
        cmocka_unit_test(redis_picks_the_calendar_window_by_its_own_clock),
        cmocka_unit_test(a_job_may_have_a_claim_for_every_rule_of_the_largest_policy),
        cmocka_unit_test(a_lone_check_takes_three_commands_and_minds_the_epoch),
        cmocka_unit_test(a_large_sliding_window_is_exact_at_its_edge),
        cmocka_unit_test(a_check_reads_little_of_a_long_log),
        cmocka_unit_test(many_holds_are_counted_and_dropped),
        cmocka_unit_test(a_call_removes_a_bounded_number_of_expired_holds),
        cmocka_unit_test(the_wait_for_many_holds_is_found_without_reading_them),
        cmocka_unit_test(a_denial_in_real_time_drops_expired_holds),
        cmocka_unit_test(the_heartbeat_counts_the_nodes_heard_from_lately),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
