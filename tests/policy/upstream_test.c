/* The fields for reservations, fair shares, distinct values and growing blocks. */
#include "policy/fixtures.h"

#define MINUTE_US (60 * RN_SECOND_US)

static ration_policy *policy;

/* It lasts until the next call. */
static const rn_rule *rule_with(const char *fields)
{
    ration_policy_free(policy);
    g_autofree char *yaml = g_strdup_printf("rules: [{name: r, %s}]", fields);
    policy = good_policy(yaml);
    return &policy->rules[0];
}

static int free_policy(void **state G_GNUC_UNUSED)
{
    g_clear_pointer(&policy, ration_policy_free);
    return 0;
}

TEST(all_are_off_by_default)
{
    const rn_rule *rule = rule_with("limit: 1/s, reserve: false, block_for: 1h");
    assert_true(!rule->reserve_for_us && !rule->fair_by && !rule->of && !rule->growth);
    assert_true(rule->is_plain);
}

TEST(every_rate_reserves_and_for_ten_minutes_by_default)
{
    for (ration_algorithm algorithm = 0; algorithm < RATION_CONCURRENCY; algorithm++) {
        g_autofree char *fields = g_strdup_printf("limit: 1/s, reserve: true, algorithm: %s",
                                                  ration_algorithm_name(algorithm));
        assert_int_equal(rule_with(fields)->reserve_for_us, 10 * MINUTE_US);
    }
    const rn_rule *rule = rule_with("limit: 1/s, reserve: true, hold_for: 2min");
    assert_int_equal(rule->reserve_for_us, 2 * MINUTE_US);
    assert_false(rule->is_plain);
    rule = rule_with("limit: 1, algorithm: concurrency, hold_for: 2min");
    assert_true(!rule->reserve_for_us && rule->tiers[0].limit.hold_for == 2 * MINUTE_US);
}

static uint64_t weight_for(const char *attributes)
{
    rn_selection *selection = rn_selection_new();
    ration_request request = {0};
    ration_attribute given[2];
    g_auto(GStrv) words = g_strsplit_set(attributes, "= ", -1);
    for (char **word = words; *word; word += 2)
        given[request.attribute_count++] =
            (ration_attribute){ration_text_of(word[0]), ration_text_of(word[1])};
    request.attributes = given;
    assert_true(rn_select(policy, &request, selection));
    uint64_t weight;
    bool is_read =
        rn_select_weight(selection, selection->items[0].rule, selection->items[0].tier, &weight);
    rn_selection_free(selection);
    return is_read ? weight : 0;
}

TEST(a_weight_is_one_unless_the_rule_a_tier_or_an_attribute_gives_another)
{
    const rn_rule *rule = rule_with("limit: 5, algorithm: concurrency, fair_by: tenant");
    assert_string_equal(rule->fair_by->name.data, "tenant");
    assert_false(rule->is_plain);
    assert_int_equal(weight_for("tenant=a"), 1);

    rule_with("limit: 9/s, fair_by: tenant, weight: 2, tiers: [{match: {plan: pro}, weight: 1M}, "
              "{match: {plan: small}, burst: 5}, {match: {plan: own}, weight: share}]");
    assert_int_equal(weight_for("plan=free share=7"), 2);
    assert_int_equal(weight_for("plan=pro"), RN_MAX_WEIGHT);
    assert_int_equal(weight_for("plan=small"), 2);
    assert_int_equal(weight_for("plan=own share=7"), 7);
    assert_int_equal(weight_for("plan=own"), 1);
    assert_int_equal(weight_for("plan=own share=0"), 0);
}

TEST(a_distinct_value_costs_one_and_is_held_for_the_period_in_every_tier)
{
    const rn_rule *rule = rule_with("algorithm: distinct, of: user, key: ip, limit: 10/h, "
                                    "tiers: [{match: {plan: pro}, limit: 50/h}]");
    assert_int_equal(rule->algorithm, RATION_DISTINCT);
    assert_string_equal(rule->of->name.data, "user");
    for (const rn_tier *tier = rule->tiers; tier <= rn_own_terms(rule); tier++) {
        assert_true(tier->cost.fixed && tier->cost.amount == 1);
        assert_int_equal(tier->limit.hold_for, 60 * MINUTE_US);
    }
}

TEST(blocks_grow_by_a_list_and_are_forgiven_after_a_day_by_default)
{
    const rn_rule *rule = rule_with("limit: 1/s, block_for: [1min, 15min, 1d]");
    const int64_t lengths[] = {MINUTE_US, 15 * MINUTE_US, RN_DAY_US};
    assert_int_equal(rule->block_for_us, MINUTE_US);
    assert_int_equal(rule->growth->count, 3);
    assert_memory_equal(rule->growth->lengths, lengths, sizeof lengths);
    assert_int_equal(rule->growth->forgive_after, RN_DAY_US);

    rule = rule_with("limit: 1/s, forgive_after: 5min, "
                     "block_for: [1s, 2s, 3s, 4s, 5s, 6s, 7s, 8s, 9s, 1h, 2h, 3h, 4h, 5h, 6h, 7h]");
    assert_int_equal(rule->growth->count, RN_MOST_BLOCK_LENGTHS);
    assert_int_equal(rule->growth->forgive_after, 5 * MINUTE_US);

    rule = rule_with("limit: 1/s, block_for: [1min]");
    assert_true(rule->block_for_us == MINUTE_US && !rule->growth);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_are_off_by_default),
        cmocka_unit_test(every_rate_reserves_and_for_ten_minutes_by_default),
        cmocka_unit_test(a_weight_is_one_unless_the_rule_a_tier_or_an_attribute_gives_another),
        cmocka_unit_test(a_distinct_value_costs_one_and_is_held_for_the_period_in_every_tier),
        cmocka_unit_test(blocks_grow_by_a_list_and_are_forgiven_after_a_day_by_default),
    };
    return cmocka_run_group_tests(tests, NULL, free_policy);
}
