/* The wait until a rule has more quota, held against what the engine then does. */
#include "engine/fixture.h"
#include "support/random.h"

static int64_t spend(ration_op op, uint64_t cost)
{
    ration_engine_decide(engine, &(ration_request){.op = op, .cost = cost}, decision);
    return ration_decision_refill_after_us(decision, 0);
}

static int64_t remaining_after(int64_t wait_us)
{
    int64_t start_ns = now_ns;
    now_ns = start_ns + wait_us * 1000;
    spend(RATION_PEEK, 1);
    now_ns = start_ns;
    return decision->remaining;
}

/* Returns how many waits were later than need be, by more than rounding. */
static int count_late(const char *terms)
{
    char policy[128];
    snprintf(policy, sizeof policy, "rules: [{name: r, %s}]", terms);
    start(policy);
    uint64_t seed = 1;
    int late = 0;
    for (int step = 0; step < 3000; step++) {
        now_ns += (int64_t)random_up_to(&seed, 20000000) * 1000;
        ration_op op = one_in(&seed, 8) ? RATION_CHARGE : RATION_CHECK;
        int64_t wait_us = spend(op, 1 + random_up_to(&seed, 25));
        if (!decision->rule_count)
            continue;
        bool may_be_overdrawn =
            op == RATION_CHARGE && !decision->remaining &&
            ration_decision_rule(decision, 0)->algorithm == RATION_SLIDING_WINDOW;
        if (!decision->allowed) {
            assert_int_equal(wait_us, decision->retry_after_us);
            continue;
        }
        int64_t remaining = decision->remaining;
        assert_in_range(wait_us, 1, decision->reset_after_us);
        assert_true(remaining_after(wait_us) > remaining);
        late += wait_us > 2 && !may_be_overdrawn && remaining_after(wait_us - 2) > remaining;
    }
    stop();
    return late;
}

TEST(it_is_when_remaining_grows)
{
    assert_int_equal(count_late("limit: 70/min"), 0);
    assert_int_equal(count_late("limit: 70/min, burst: 30, max_delay: 9s"), 0);
    assert_int_equal(count_late("algorithm: leaky_bucket, limit: 70/min, burst: 200"), 0);
    assert_int_equal(count_late("algorithm: fixed_window, limit: 70/min"), 0);
    assert_int_equal(count_late("algorithm: sliding_window, limit: 70/min"), 0);
    assert_int_equal(count_late("algorithm: sliding_log, limit: 70/min"), 0);
    assert_int_equal(count_late("algorithm: concurrency, limit: 70"), 0);
}

TEST(where_it_may_be_late_it_is_never_early)
{
    count_late("limit: 70/min, block_for: 2min");
}

TEST(the_last_unit_of_a_day_is_followed_by_another_in_seconds)
{
    start("rules: [{name: r, limit: 5000/day}]");
    assert_int_equal(spend(RATION_PEEK, 1), 0);
    assert_int_equal(spend(RATION_CHECK, 5000), 17280000);
    assert_int_equal(ration_decision_refill_after_us(decision, 1), RATION_NEVER);
    stop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_when_remaining_grows),
        cmocka_unit_test(where_it_may_be_late_it_is_never_early),
        cmocka_unit_test(the_last_unit_of_a_day_is_followed_by_another_in_seconds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
