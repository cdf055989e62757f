/* Requests that bring their own limits. */
#include "engine/fixture.h"
#include "support/threads.h"

#define HOUR_US (RATION_HOUR / 1000)

static ration_direct_limit hourly(const char *name, const char *key, uint64_t count)
{
    ration_direct_limit limit = {.key = ration_text_of(key), .count = count, .period_us = HOUR_US};
    assert_int_equal(ration_engine_counter(engine, name, RATION_FIXED_WINDOW, NULL, &limit.counter),
                     RATION_OK);
    return limit;
}

static ration_decision *submit(ration_decision *answer, ration_op op,
                               const ration_direct_limit *items, size_t count)
{
    ration_engine_submit_direct(engine, &(ration_request){.op = op}, &(ration_direct){items, count},
                                &answer, 1, NULL, NULL);
    return answer;
}

TEST(they_are_apart_from_each_other_and_from_the_policy)
{
    start("rules: [{name: r, algorithm: fixed_window, limit: 1/h}]");
    assert_true(check("user", 1)->allowed);
    for (int round = 0; round < 2; round++) {
        const ration_direct_limit limits[] = {hourly("r", "", 1), hourly("r", "k", 1),
                                              hourly("s", "k", 1)};
        for (size_t i = 0; i < 3; i++)
            assert_int_equal(submit(decision, RATION_CHECK, &limits[i], 1)->allowed, round == 0);
        reload("rules: []", NULL);
    }
    assert_string_equal(ration_decision_rule(decision, 0)->name, "s");
    stop();
}

TEST(several_keys_of_one_counter_are_charged_all_or_nothing)
{
    start("rules: []");
    const ration_direct_limit limits[] = {hourly("r", "a", 5), hourly("s", "a", 5),
                                          hourly("r", "b", 2)};
    for (int i = 0; i < 4; i++) {
        assert_int_equal(submit(decision, RATION_CHECK, limits, 3)->allowed, i < 2);
        assert_int_equal(ration_decision_rule(decision, 0)->remaining, i ? 3 : 4);
        assert_int_equal(ration_decision_rule(decision, 1)->remaining, i ? 3 : 4);
    }
    assert_int_equal(submit(decision, RATION_RESET, limits, 3)->remaining, 2);
    stop();
}

enum {
    SCARCE = 3000,
    AMPLE = 100000
};

static void charge_both(void *context, unsigned index)
{
    atomic_long *admitted = context;
    ration_direct_limit limits[2];
    limits[index % 2] = hourly("r", "ample", AMPLE);
    limits[1 - index % 2] = hourly("r", "scarce", SCARCE);
    ration_decision *answer = ration_decision_new(engine);
    for (int i = 0; i < SCARCE; i++)
        *admitted += submit(answer, RATION_CHECK, limits, 2)->allowed;
    ration_decision_free(answer);
}

TEST(racing_on_keys_of_one_counter_charges_only_what_is_admitted)
{
    start("rules: []");
    atomic_long admitted = 0;
    race(charge_both, (void *)&admitted);
    assert_int_equal(admitted, SCARCE);
    ration_direct_limit ample = hourly("r", "ample", AMPLE);
    assert_int_equal(submit(decision, RATION_PEEK, &ample, 1)->remaining, AMPLE - SCARCE);
    stop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(they_are_apart_from_each_other_and_from_the_policy),
        cmocka_unit_test(several_keys_of_one_counter_are_charged_all_or_nothing),
        cmocka_unit_test(racing_on_keys_of_one_counter_charges_only_what_is_admitted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
