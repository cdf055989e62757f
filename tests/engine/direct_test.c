/* Requests that bring their own limits. */
#include "engine/fixture.h"
#include "support/threads.h"

#include <stdlib.h>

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

static ration_status set_override(const char *name, const char *part, const char *value,
                                  ration_override_kind kind, const char *limit)
{
    ration_attribute attribute = {ration_text_of(part), ration_text_of(value)};
    ration_override_key key = {.rule = name, .attributes = &attribute, .attribute_count = 1};
    ration_override_terms terms = {.kind = kind, .limit = limit, .duration_us = HOUR_US};
    return ration_engine_set_override(engine, &key, &terms, NULL, NULL);
}

TEST(an_exempt_key_keeps_its_place_uncharged_until_the_override_ends)
{
    start("rules: []");
    const ration_direct_limit limits[] = {hourly("r", "a", 1), hourly("r", "b", 5)};
    assert_int_equal(set_override("r", "key", "a", RATION_OVERRIDE_EXEMPT, NULL), RATION_OK);
    for (int i = 1; i <= 3; i++) {
        assert_true(submit(decision, RATION_CHECK, limits, 2)->allowed);
        assert_int_equal(ration_decision_rule(decision, 0)->remaining, 1);
        assert_int_equal(ration_decision_rule(decision, 1)->remaining, 5 - i);
    }
    now_ns += RATION_HOUR;
    for (int i = 0; i < 2; i++)
        assert_int_equal(submit(decision, RATION_CHECK, limits, 2)->allowed, i == 0);
    stop();
}

TEST(a_ban_charges_nothing_and_holds_in_a_counter_of_that_name_made_later)
{
    start("rules: []");
    ration_direct_limit limits[] = {hourly("r", "b", 5), hourly("r", "a", 5)};
    assert_int_equal(set_override("r", "key", "a", RATION_OVERRIDE_BAN, NULL), RATION_OK);
    ration_engine_counter(engine, "r", RATION_SLIDING_LOG, NULL, &limits[1].counter);
    assert_int_equal(submit(decision, RATION_CHECK, limits, 2)->reason, RATION_REASON_BLOCKED);
    assert_int_equal(submit(decision, RATION_CHECK, limits, 1)->remaining, 4);

    limits[0].unlimited = limits[1].unlimited = true;
    assert_int_equal(submit(decision, RATION_CHECK, limits, 1)->remaining, RATION_UNLIMITED);
    assert_false(submit(decision, RATION_CHECK, limits, 2)->allowed);
    stop();
}

TEST(explaining_says_where_a_limit_in_another_period_holds)
{
    start("rules: [{name: rule, limit: 0/s}]");
    ration_direct_limit limits[] = {hourly("r", "a", 1), hourly("s", "a", 1)};
    limits[1].period_us = 1000000;
    assert_int_equal(set_override("r", "key", "a", RATION_OVERRIDE_LIMIT, "90/min"), RATION_OK);
    assert_int_equal(set_override("s", "key", "a", RATION_OVERRIDE_LIMIT, "90/min"), RATION_OK);
    assert_true(submit(decision, RATION_CHECK, limits, 2)->allowed);
    for (size_t count = 0; count <= 2; count++) {
        ration_explanation *explanation;
        assert_int_equal(ration_engine_explain_direct(engine, &(ration_direct){limits, count},
                                                      &explanation, NULL),
                         RATION_OK);
        assert_int_equal(explanation->decision->allowed, count < 2);
        assert_null(explanation->findings[count]);
        for (size_t i = 0; i < count; i++) {
            const ration_finding *found = explanation->findings[i];
            assert_string_equal(found->limit, i ? "1/s" : "5400/h");
            assert_true(found->used == 1 && found->override->in_force == (i == 0));
        }
        ration_explanation_free(explanation);
    }
    stop();
}

static size_t read_tenant(ration_text key, ration_attribute parts[RATION_MAX_KEY_PARTS])
{
    parts[0] = (ration_attribute){ration_text_of("tenant"), {key.data, 1}};
    return 1;
}

static char *check_tenant(void *complaint, const char *name __attribute__((unused)),
                          const ration_attribute *parts, size_t count, int64_t *period_us)
{
    *period_us = HOUR_US;
    return !parts || (count == 1 && parts->value.size == 1) ? NULL : strdup(complaint);
}

TEST(only_a_known_name_and_values_that_pass_its_check_take_an_override)
{
    start("rules: []");
    const ration_override_kind ban = RATION_OVERRIDE_BAN;
    assert_int_equal(set_override("r", "key", "a", ban, NULL), RATION_ERROR_REQUEST);
    ration_direct_limit limit = hourly("r", "a/1", 1);
    assert_int_equal(set_override("r", "tenant", "a", ban, NULL), RATION_ERROR_REQUEST);

    ration_engine_counter(engine, "r", RATION_FIXED_WINDOW, read_tenant, &limit.counter);
    assert_int_equal(ration_engine_check_keys(engine, limit.counter, check_tenant, "one letter"),
                     RATION_OK);
    assert_int_equal(set_override("r", "tenant", "ab", ban, NULL), RATION_ERROR_REQUEST);
    assert_int_equal(set_override("r", "tenant", "a", RATION_OVERRIDE_LIMIT, "1/day"),
                     RATION_ERROR_REQUEST);
    assert_int_equal(set_override("r", "tenant", "a", ban, NULL), RATION_OK);
    assert_false(submit(decision, RATION_CHECK, &limit, 1)->allowed);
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
        cmocka_unit_test(an_exempt_key_keeps_its_place_uncharged_until_the_override_ends),
        cmocka_unit_test(a_ban_charges_nothing_and_holds_in_a_counter_of_that_name_made_later),
        cmocka_unit_test(explaining_says_where_a_limit_in_another_period_holds),
        cmocka_unit_test(only_a_known_name_and_values_that_pass_its_check_take_an_override),
        cmocka_unit_test(racing_on_keys_of_one_counter_charges_only_what_is_admitted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
