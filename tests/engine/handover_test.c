#include "fixture.h"

#include <stdlib.h>

#define POLICY                                                                                     \
    "rules: [{name: a, key: [k], limit: 2/day},"                                                   \
    " {name: b, key: [k], algorithm: sliding_log, limit: 3/day}]"

static void *snapshot;
static size_t size;

static ration_status take_over(size_t taken_size, ration_engine_options options)
{
    options.clock = virtual_clock(&now_ns);
    ration_policy *policy = parse(POLICY);
    ration_status status =
        ration_engine_take_over(policy, &options, snapshot, taken_size, &engine, NULL);
    ration_policy_free(policy);
    return status;
}

static void use_and_hand_over(uint64_t key_count)
{
    start(POLICY);
    for (uint64_t key = 0; key < key_count; key++)
        check("k", key);
    assert_int_equal(ration_engine_hand_over(engine, &snapshot, &size, NULL), RATION_OK);
    assert_int_equal(decision->remaining, 1);
    assert_string_equal(ration_decision_rule(decision, 1)->name, "b");
    stop();
}

TEST(every_key_keeps_its_use)
{
    use_and_hand_over(20000);
    assert_int_equal(take_over(size, (ration_engine_options){0}), RATION_OK);
    decision = ration_decision_new(engine);
    for (uint64_t key = 0; key < 20000; key++) {
        assert_int_equal(check("k", key)->remaining, 0);
        assert_int_equal(ration_decision_rule(decision, 1)->remaining, 1);
    }
    stop();
    free(snapshot);
}

TEST(a_snapshot_that_is_cut_short_or_has_a_state_file_beside_it_is_refused)
{
    use_and_hand_over(1);
    for (size_t part = 1; part < size; part++)
        assert_int_equal(take_over(part, (ration_engine_options){0}), RATION_ERROR_STORE);
    assert_int_equal(take_over(size, (ration_engine_options){.state_path = "unused"}),
                     RATION_ERROR_ARGUMENT);
    free(snapshot);
}

TEST(a_later_format_is_refused_by_its_number)
{
    use_and_hand_over(1);
    ++*(uint32_t *)snapshot;
    ration_policy *policy = parse(POLICY);
    char *error = NULL;
    assert_int_equal(ration_engine_take_over(policy, NULL, snapshot, size, &engine, &error),
                     RATION_ERROR_STORE);
    assert_string_equal(error, "the snapshot has format 2, from a later version");
    ration_policy_free(policy);
    free(error);
    free(snapshot);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_key_keeps_its_use),
        cmocka_unit_test(a_snapshot_that_is_cut_short_or_has_a_state_file_beside_it_is_refused),
        cmocka_unit_test(a_later_format_is_refused_by_its_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
