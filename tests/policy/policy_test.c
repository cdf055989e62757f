#include "policy/address.h"
#include "policy/fixtures.h"
#include "util/quantity/quantity.h"

static void assert_tier(const rn_rule *rule, size_t index, const char *limit, uint64_t burst)
{
    g_autofree char *text = rn_limit_text(rule, &rule->tiers[index]);
    assert_string_equal(text, limit);
    assert_int_equal(rule->tiers[index].limit.burst, burst);
    assert_int_equal(rule->tiers[index].limit.period, rule->period_us);
    assert_int_equal(rule->tiers[index].limit.longest_wait, RATION_MAX_WAIT / 1000);
}

TEST(tiers_inherit_what_they_do_not_replace)
{
    ration_policy *policy = good_policy("rules:\n"
                                        "- name: api\n"
                                        "  limit: 10/min\n"
                                        "  burst: 20\n"
                                        "  cost: tokens\n"
                                        "  max_delay: 2s\n"
                                        "  degrade_at: 80%\n"
                                        "  tiers:\n"
                                        "  - {match: {a: 0}, limit: 100/60s}\n"
                                        "  - {match: {a: 1}, burst: 5}\n"
                                        "  - {match: {a: 2}, cost: 0}\n"
                                        "  - {match: {a: 3}, limit: 0/s}\n"
                                        "  - {match: {a: 4}, limit: unlimited}\n");
    const rn_rule *rule = rn_policy_find_rule(policy, ration_text_of("api"));
    assert_int_equal(rule->tier_count, 6);
    assert_tier(rule, 0, "100/min", 100);
    assert_tier(rule, 1, "10/min", 5);
    assert_tier(rule, 2, "10/min", 20);
    assert_tier(rule, 3, "0/min", 0);
    assert_tier(rule, 4, "unlimited", 0);
    assert_tier(rule, 5, "10/min", 20);
    for (size_t i = 0; i < rule->tier_count; i++) {
        assert_int_equal(rule->tiers[i].limit.max_delay, 2000000);
        assert_int_equal(rule->tiers[i].limit.degrade_ppm, 800000);
        assert_int_equal(rule->tiers[i].cost.fixed, i == 2);
        assert_int_equal(rule->tiers[i].cost.attribute != NULL, i != 2);
        assert_int_equal(rule->tiers[i].match != NULL, i != 5);
    }
    assert_null(rn_policy_find_rule(policy, ration_text_of("API")));
    ration_policy_free(policy);
}

TEST(an_unlimited_rule_takes_its_period_from_its_tiers)
{
    ration_policy *policy = good_policy(
        "rules: [{name: r, algorithm: fixed_window, limit: unlimited, timezone: Asia/Tokyo,\n"
        "         tiers: [{match: {a: 0}, limit: 0/s}, {match: {a: 1}, limit: 5/month}]}]");
    assert_tier(&policy->rules[0], 0, "0/month", 0);
    assert_tier(&policy->rules[0], 1, "5/month", 5);
    assert_string_equal(policy->rules[0].timezone, "Asia/Tokyo");
    const rn_limit *limit = &policy->rules[0].tiers[1].limit;
    assert_int_equal(rn_window_at(limit, 0).end, (31 * 24 - 9) * (RN_DAY_US / 24));
    ration_policy_free(policy);
}

TEST(fields_and_their_defaults)
{
    ration_policy *policy =
        good_policy("rules:\n"
                    "- {name: a, algorithm: concurrency, limit: 3}\n"
                    "- {name: b, algorithm: fixed_window, limit: 1/day, key: ip}\n"
                    "- {name: c, algorithm: fixed_window, limit: 1/24h, block_for: 1h,\n"
                    "   shadow: Yes, on_full: allow, message: \"Slow down.\\n\"}\n");
    const rn_rule *rules = policy->rules;
    assert_tier(&rules[0], 0, "3", 3);
    assert_int_equal(rules[0].period_us, 0);
    assert_int_equal(rules[0].tiers[0].limit.hold_for, 60000000);
    assert_null(rules[0].key_names[0]);
    assert_false(rules[0].shadow || rules[0].allow_when_full || rules[0].message);
    assert_string_equal(rules[1].timezone, "UTC");
    assert_string_equal(rules[1].key_names[0], "ip");
    assert_true(!rules[2].timezone && !rules[2].tiers[0].limit.calendar_window);
    assert_true(rules[2].shadow && rules[2].allow_when_full);
    assert_int_equal(rules[2].block_for_us, 3600000000);
    assert_string_equal(rules[2].message, "Slow down.");
    assert_string_equal(ration_algorithm_name(rules[2].algorithm), "fixed_window");
    assert_null(ration_algorithm_name((ration_algorithm)7));
    assert_null(ration_algorithm_name((ration_algorithm)-1));
    ration_policy_free(policy);
}

TEST(patterns_are_shown_as_written_but_never_a_whole_secret)
{
    ration_policy *policy = good_policy(
        "rules: [{name: r, limit: 1/s, match: {path: /API/*, k: [sk_live_0123456789, abc, '*']}}]\n"
        "attributes: {k: {secret: true, header: X-Key}}");
    const rn_clause *clauses = policy->rules[0].match->clauses;
    assert_string_equal(clauses[0].written[0], "/API/*");
    g_autofree char *secrets = g_strjoinv(" ", clauses[1].written);
    assert_string_equal(secrets, "sk_l...7ca9e5 ...de *");
    assert_string_equal(clauses[1].attribute->header, "X-Key");
    ration_policy_free(policy);
}

static bool trusts(const char *yaml, const char *proxy)
{
    ration_policy *policy = good_policy(yaml);
    rn_address address;
    assert_true(rn_address_parse(ration_text_of(proxy), &address));
    bool trusted = rn_networks_contain(policy->trusted_proxies, &address);
    ration_policy_free(policy);
    return trusted;
}

TEST(trusted_proxies_replace_loopback)
{
    assert_true(trusts("rules: []", "127.9.9.9"));
    assert_true(trusts("rules: []", "::1"));
    assert_false(trusts("rules: []", "10.0.0.1"));
    assert_true(trusts("{rules: [], trusted_proxies: 10.0.0.0/8}", "10.0.0.1"));
    assert_false(trusts("{rules: [], trusted_proxies: []}", "127.0.0.1"));
}

TEST(a_limit_alone_is_a_policy)
{
    ration_policy *policy;
    char *errors;
    assert_int_equal(ration_policy_from_limit("0.5 per s", &policy, NULL), RATION_OK);
    ration_policy_free(rn_policy_hold(policy));
    assert_string_equal(policy->rules[0].name, "default");
    assert_string_equal(policy->rules[0].key_names[0], "key");
    assert_tier(&policy->rules[0], 0, "1/2s", 1);
    ration_policy_free(policy);

    assert_int_equal(ration_policy_from_limit("1/s, burst: 9", &policy, &errors),
                     RATION_ERROR_POLICY);
    assert_null(policy);
    assert_true(g_str_has_prefix(errors, "\"1/s, burst: 9\" "));
    free(errors);
    assert_int_equal(ration_policy_from_limit(NULL, &policy, NULL), RATION_ERROR_ARGUMENT);
    assert_int_equal(ration_policy_load(NULL, &policy, NULL), RATION_ERROR_ARGUMENT);
    assert_int_equal(ration_policy_parse(NULL, 0, NULL, &policy, NULL), RATION_ERROR_POLICY);
}

static ration_status load_with_lookup(const char *lookup, ration_policy **policy, char **errors)
{
    static const char yaml[] = "attributes: {plan: {lookup: plans.yaml, by: k}}\n"
                               "rules: [{name: r, limit: 1/s, key: plan}]";
    g_free(write_file("plans.yaml", lookup, strlen(lookup)));
    g_autofree char *path = write_file("policy.yaml", yaml, strlen(yaml));
    return ration_policy_load(path, policy, errors);
}

TEST(a_lookup_file_is_found_beside_the_policy)
{
    g_autoptr(GString) lookup = g_string_new(NULL);
    for (int i = 0; i < 100000; i++)
        g_string_append_printf(lookup, "key%d: plan%d\n", i, i);
    ration_policy *policy;
    assert_int_equal(load_with_lookup(lookup->str, &policy, NULL), RATION_OK);
    rn_selection *selection = rn_selection_new();
    assert_true(select_for(policy, (ration_request){0}, "k=key99999", selection));
    assert_true(rn_text_is(selection->items[0].key, "plan99999"));
    rn_selection_free(selection);
    ration_policy_free(policy);
}

TEST(mistakes_in_a_lookup_file_point_into_it_and_quote_no_key)
{
    static const char *const cases[][2] = {
        {"s3cret: a\ns3cret: b\n", "/plans.yaml:2:1: this key is repeated from line 1"},
        {"a: b\ns3cret: [a]\n", "/plans.yaml:2:9: a lookup's entry is a list"},
        {"s3cret\n", "/plans.yaml:1:1: a lookup is a single value"},
        {"", "/plans.yaml:1:1: the file is empty; write a line"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        ration_policy *policy;
        g_autofree char *errors = NULL;
        assert_int_equal(load_with_lookup(cases[i][0], &policy, &errors), RATION_ERROR_POLICY);
        assert_holds(errors, cases[i][1]);
        assert_null(strstr(errors, "s3cret"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiers_inherit_what_they_do_not_replace),
        cmocka_unit_test(an_unlimited_rule_takes_its_period_from_its_tiers),
        cmocka_unit_test(fields_and_their_defaults),
        cmocka_unit_test(patterns_are_shown_as_written_but_never_a_whole_secret),
        cmocka_unit_test(trusted_proxies_replace_loopback),
        cmocka_unit_test(a_limit_alone_is_a_policy),
        cmocka_unit_test(a_lookup_file_is_found_beside_the_policy),
        cmocka_unit_test(mistakes_in_a_lookup_file_point_into_it_and_quote_no_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
