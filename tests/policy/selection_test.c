#include "policy/fixtures.h"

#include <inttypes.h>

#define CHECK ((ration_request){.op = RATION_CHECK})

/* One for all tests and policies, as an engine has. */
static rn_selection *selection;

/* The outcome as "rule:count:cost ...", or the error. */
static void assert_selects(const ration_policy *policy, ration_request request,
                           const char *attributes, const char *expected)
{
    if (!select_for(policy, request, attributes, selection)) {
        assert_int_equal(selection->count, 0);
        assert_true(g_str_has_prefix(expected, "error: "));
        assert_holds(selection->error, expected + strlen("error: "));
        return;
    }
    g_autoptr(GString) actual = g_string_new(NULL);
    for (size_t i = 0; i < selection->count; i++) {
        const rn_selected *item = &selection->items[i];
        g_string_append_printf(actual, "%s%s:%" PRIu64 ":%" PRIu64, i ? " " : "", item->rule->name,
                               item->tier->limit.count, item->cost);
    }
    assert_string_equal(actual->str, expected);
}

TEST(lookups_chain_and_replace_what_was_sent)
{
    ration_policy *policy = good_policy(
        "attributes:\n"
        "  plan: {by: account, lookup: {007: PRO, NO: staff}, default: Free, fold: true}\n"
        "  account: {by: user, lookup: {Ann: 007, bob: NO, eve: 7}}\n"
        "  user: {fold: true, default: bob}\n"
        "rules:\n"
        "- {name: r, limit: 1/s, tiers: [{match: {plan: pro}, limit: 2/s},\n"
        "                                {match: {plan: [pro, free]}, limit: 3/s},\n"
        "                                {match: {plan: staff}, limit: unlimited}]}");
    assert_selects(policy, CHECK, "user=ANN", "r:2:1");
    assert_selects(policy, CHECK, "user=eve plan=pro account=007", "r:3:1");
    assert_selects(policy, CHECK, "user=stranger", "r:3:1");
    assert_selects(policy, CHECK, "", "");
    assert_selects(policy, CHECK, "user=\t", "");
    ration_policy_free(policy);
}

TEST(a_climbing_path_gets_the_stricter_tier)
{
    ration_policy *policy = good_policy("rules:\n"
                                        "- {name: r, limit: 10/s, tiers: [\n"
                                        "   {match: {path: /open/*}, limit: unlimited},\n"
                                        "   {match: {path: /heavy/*}, cost: 5},\n"
                                        "   {match: {path: /login/*}, limit: 1/s}]}");
    assert_selects(policy, CHECK, "path=/open/a/../b", "");
    assert_selects(policy, CHECK, "path=/open/../api", "r:10:1");
    assert_selects(policy, CHECK, "path=/api/../open/a", "r:10:1");
    assert_selects(policy, CHECK, "path=/heavy/../api", "r:10:5");
    assert_selects(policy, CHECK, "path=/login/../heavy", "r:1:1");
    assert_selects(policy, CHECK, "path=/open/../login", "r:1:1");
    ration_policy_free(policy);
}

TEST(operations_choose_rules_and_costs)
{
    ration_policy *policy = good_policy("rules:\n"
                                        "- {name: own, limit: 1/s}\n"
                                        "- {name: fixed, limit: 2/s, cost: 7}\n"
                                        "- {name: named, limit: 3/s, cost: n, match: {m: x}}\n"
                                        "- {name: slots, limit: 4, algorithm: concurrency}\n");
    const ration_text rules[] = {TEXT("named"), TEXT("own"), TEXT("own"), TEXT("nope\n")};
    const struct {
        ration_request request;
        const char *attributes;
        const char *expected;
    } cases[] = {
        {{.op = RATION_CHECK}, "m=x n=9", "own:1:1 fixed:2:7 named:3:9 slots:4:1"},
        {{.op = RATION_PEEK, .exact_cost = true},
         "m=x n=0",
         "own:1:0 fixed:2:7 named:3:0 slots:4:0"},
        {{.op = RATION_CHARGE, .cost = 5}, "", "own:1:5 fixed:2:7"},
        {{.op = RATION_REFUND},
         "m=x n=1000000000000000",
         "own:1:1 fixed:2:7 named:3:1000000000000000"},
        {{.op = RATION_REPORT}, "m=x", "own:1:0 fixed:2:0 named:3:0 slots:4:0"},
        {{.op = RATION_RESET, .rules = rules, .rule_count = 3}, "m=x", "own:1:0 named:3:0"},
        {{.op = RATION_RELEASE, .ticket = TEXT("t")}, "m=x", ""},
        {{.rules = rules, .rule_count = 4}, "m=x", "error: unknown rule \"nope\\n\""},
        {{.rules = rules, .rule_count = 1}, "", ""},
        {{.op = RATION_CHECK}, "m=x", "error: the attribute \"n\", which is missing"},
        {{.rules = rules + 1, .rule_count = 1}, "m=x", "own:1:1"},
        {{.op = RATION_CHECK}, "m=x n=1.5", "error: which is \"1.5\""},
        {{.op = RATION_CHECK}, "m=x n=-1", "error: a whole number"},
        {{.op = RATION_CHECK}, "m=x n=1000000000000001", "error: to 10^15"},
        {{.op = RATION_CHECK}, "m=x n=18446744073709551617", "error: to 10^15"},
        {{.cost = RATION_MAX_COUNT + 1}, "", "error: is too large"},
        {{.op = RATION_RESET}, "", "error: reset needs rules"},
        {{.op = RATION_RELEASE}, "", "error: release needs a ticket"},
        {{.ticket = TEXT("t")}, "", "error: a ticket goes only with release"},
        {{.op = (ration_op)10}, "", "error: unknown operation 10"},
        {{.op = (ration_op)-1}, "", "error: unknown operation -1"},
        {{.op = RATION_REPORT, .latency_us = -1}, "", "error: the latency is negative"},
        {{.rule_count = 1}, "", "error: a list is NULL"},
        {{.op = RATION_CHECK}, "=x", "error: an empty name"},
        {{.op = RATION_CHECK}, "a=1 b=2 a=1", "error: \"a\" is repeated"},
        {{.op = RATION_CHECK}, "idempotency_key=1", "error: \"idempotency_key\" is reserved"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_selects(policy, cases[i].request, cases[i].attributes, cases[i].expected);
    ration_policy_free(policy);
}

TEST(requests_may_be_as_large_as_stated_and_no_larger)
{
    ration_policy *policy = good_policy("rules: [{name: r, limit: 1/s}]");
    g_autoptr(GString) many = g_string_new("a=");
    for (int i = 1; i < RATION_MAX_ATTRIBUTES; i++)
        g_string_append_printf(many, " a%d=", i);
    assert_selects(policy, CHECK, many->str, "r:1:1");
    assert_selects(policy, CHECK, g_string_append(many, " b=")->str, "error: has 65 attributes");

    g_autofree char *longest = g_strnfill(RATION_MAX_VALUE_SIZE, 'x');
    g_autofree char *fits = g_strconcat(longest, "=", longest, NULL);
    g_autofree char *long_name = g_strconcat("x", fits, NULL);
    g_autofree char *long_value = g_strconcat(fits, "x", NULL);
    assert_selects(policy, CHECK, fits, "r:1:1");
    assert_selects(policy, CHECK, long_name, "error: the attribute name \"xxx");
    assert_selects(policy, CHECK, long_value, "error: ...\" is too long; the most is 8192 bytes");
    ration_policy_free(policy);
}

TEST(an_error_does_not_show_a_secret)
{
    ration_policy *policy =
        good_policy("{attributes: {n: {secret: true}}, rules: [{name: r, limit: 1/s, cost: n}]}");
    assert_false(select_for(policy, CHECK, "n=s3cret", selection));
    assert_null(strstr(selection->error, "s3cret"));
    ration_policy_free(policy);
}

TEST(the_parts_of_a_key_never_run_together)
{
    ration_policy *policy = good_policy(
        "rules: [{name: q, limit: 1/s, key: c}, {name: r, limit: 1/s, key: [a, b, c]}]");
    static const char *const requests[] = {"",     "a=x",     "b=x",     "c=x",    "a=xx",
                                           "b=xx", "a=x b=x", "a=x c=x", "b=x c=x"};
    g_autoptr(GHashTable) keys =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        assert_true(select_for(policy, CHECK, requests[i], selection));
        ration_text key = selection->items[1].key;
        assert_true(g_hash_table_add(keys, g_bytes_new(key.data, key.size)));
    }
    ration_policy_free(policy);
}

static void assert_key(size_t index, const char *expected, bool repeats)
{
    assert_true(rn_text_is(selection->items[index].key, expected));
    assert_int_equal(selection->items[index].repeats_key, repeats);
}

TEST(only_a_rule_with_the_same_attributes_repeats_the_key_before)
{
    ration_policy *policy = good_policy("rules:\n"
                                        "- {name: rate, key: [user], limit: 1/s}\n"
                                        "- {name: other, key: [org], limit: 1/s, match: {a: b}}\n"
                                        "- {name: quota, key: [user], limit: 9/h}\n"
                                        "- {name: org, key: [org], limit: 9/h}\n"
                                        "- {name: all, limit: 9/h}\n");
    assert_true(select_for(policy, CHECK, "user=ann org=acme", selection));
    assert_int_equal(selection->count, 4);
    assert_key(0, "ann", false);
    assert_key(1, "ann", true);
    assert_key(2, "acme", false);
    assert_key(3, "", false);
    ration_policy_free(policy);
}

TEST(a_key_may_be_named_by_any_link_of_its_lookups)
{
    ration_policy *policy = good_policy("attributes:\n"
                                        "  account: {by: user, lookup: {ann: acme}}\n"
                                        "  plan: {by: account, lookup: {acme: pro}}\n"
                                        "rules: [{name: r, key: [plan], limit: 1/s}]");
    const ration_attribute given[] = {
        {TEXT("user"), TEXT("ann")}, {TEXT("account"), TEXT("acme")}, {TEXT("plan"), TEXT("free")}};
    for (size_t first = 0; first < 3; first++) {
        ration_request request = {.attributes = given + first, .attribute_count = 3 - first};
        assert_true(rn_select_key(policy, &policy->rules[0], &request, selection));
        assert_key(0, first < 2 ? "pro" : "free", false);
    }
    assert_false(rn_select_key(policy, &policy->rules[0], &CHECK, selection));

    /* A client's request may still not give one. */
    assert_true(select_for(policy, CHECK, "plan=pro", selection));
    assert_key(0, "", false);
    ration_policy_free(policy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lookups_chain_and_replace_what_was_sent),
        cmocka_unit_test(a_climbing_path_gets_the_stricter_tier),
        cmocka_unit_test(operations_choose_rules_and_costs),
        cmocka_unit_test(requests_may_be_as_large_as_stated_and_no_larger),
        cmocka_unit_test(an_error_does_not_show_a_secret),
        cmocka_unit_test(the_parts_of_a_key_never_run_together),
        cmocka_unit_test(only_a_rule_with_the_same_attributes_repeats_the_key_before),
        cmocka_unit_test(a_key_may_be_named_by_any_link_of_its_lookups),
    };
    selection = rn_selection_new();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rn_selection_free(selection);
    return failures;
}
