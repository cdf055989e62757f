#include "engine/engine.h"
#include "policy/key_text.h"
#include "policy/selection.h"

#include "fixture.h"

#define PLANS                                                                                      \
    "attributes: {plan: {lookup: {'1': free, '2': free, '9': staff}, by: user}}\n"                 \
    "rules:\n"                                                                                     \
    "- {name: all, limit: 1000/day}\n"                                                             \
    "- {name: user, key: [user], message: Slow down, tiers: [{match: {plan: staff}, limit: "       \
    "unlimited}], "
#define POLICY PLANS "limit: 2/day}"

static GString *shown;

/* `pairs` is "name=value name=value". Gives NULL, and the cause in `shown`, for a mistake. */
static rn_override *make(const char *rule_name, const char *pairs, rn_override_terms terms)
{
    g_auto(GStrv) words = g_strsplit_set(pairs, "= ", -1);
    ration_attribute attributes[4];
    ration_request request = {.attributes = attributes};
    for (char **word = words; *word; word += 2)
        attributes[request.attribute_count++] =
            (ration_attribute){ration_text_of(word[0]), ration_text_of(word[1])};
    ration_policy *policy = ration_engine_policy(engine);
    const rn_rule *rule = rn_policy_find_rule(policy, ration_text_of(rule_name));
    rn_selection *selection = rn_selection_new();
    rn_override *made = NULL;
    g_autofree char *error = NULL;
    if (rn_select_key(policy, rule, &request, selection)) {
        rn_key_append_text(g_string_truncate(shown, 0), rule, selection->items[0].key);
        made = rn_override_new(rule, rn_digest_of(selection->items[0].key), shown->str, &terms,
                               now_ns / 1000, &error);
    }
    if (!made)
        g_string_assign(shown, error ? error : selection->error);
    rn_selection_free(selection);
    ration_policy_free(policy);
    return made;
}

static rn_override_id set(const char *pairs, rn_override_kind kind, const char *limit)
{
    rn_override *made = make("user", pairs, (rn_override_terms){kind, limit, .duration = "1h"});
    assert_non_null(made);
    assert_null(rn_overrides_put(&engine->overrides, made));
    rn_override_id id = made->id;
    rn_override_release(made);
    return id;
}

static int admitted(uint64_t user)
{
    int count = 0;
    while (count < 50 && check("user", user)->allowed)
        count++;
    return count;
}

static int64_t left_for_all(void)
{
    return ration_decision_rule(ask_into(decision, RATION_PEEK, "user", 0), 0)->remaining;
}

TEST(a_raised_limit_keeps_use_and_expires)
{
    start(POLICY);
    assert_int_equal(admitted(1), 2);
    set("user=1", RN_OVERRIDE_LIMIT, "5/day");
    assert_int_equal(admitted(1), 3);
    assert_int_equal(admitted(2), 2);
    now_ns = RATION_HOUR - 1000;
    assert_int_equal(ration_decision_rule(check("user", 1), 1)->limit, 5);
    now_ns = RATION_HOUR;
    assert_int_equal(ration_decision_rule(check("user", 1), 1)->limit, 2);
    ration_engine_tidy(engine);
    assert_null(engine->overrides.current);
    stop();
}

TEST(a_burst_that_is_left_out_moves_the_way_of_the_limit)
{
    static const struct {
        const char *policy, *limit;
        int burst;
    } cases[] = {{PLANS "limit: 4/day, burst: 20}", "8/day", 20},
                 {PLANS "limit: 4/day, burst: 20}", "30/day", 30},
                 {PLANS "limit: 4/day, burst: 20}", "4/day", 20},
                 {PLANS "limit: 4/day, burst: 20}", "3/day", 3},
                 {PLANS "limit: 4/day, burst: 20}", "0/day", 0},
                 {PLANS "limit: 9/day, burst: 2}", "5/day", 2},
                 {PLANS "limit: 9/day, burst: 2}", "9/day", 2},
                 {PLANS "limit: 9/day, burst: 2}", "10/day", 10}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        start(cases[i].policy);
        set("user=1", RN_OVERRIDE_LIMIT, cases[i].limit);
        assert_int_equal(admitted(1), cases[i].burst);
        stop();
    }
}

TEST(an_exempt_key_is_counted_by_the_other_rules_only)
{
    start(POLICY);
    rn_override_id id = set("user=1", RN_OVERRIDE_EXEMPT, NULL);
    assert_int_equal(admitted(1), 50);
    assert_int_equal(left_for_all(), 950);
    assert_null(rn_overrides_remove(&engine->overrides, &id));
    assert_int_equal(admitted(1), 2);
    stop();
}

TEST(a_ban_denies_until_it_ends_and_charges_nothing)
{
    start(POLICY);
    set("user=1", RN_OVERRIDE_BAN, NULL);
    now_ns = 20 * RATION_MINUTE;
    assert_int_equal(check("user", 1)->reason, RATION_REASON_BLOCKED);
    assert_int_equal(decision->retry_after_us, 40 * RATION_MINUTE / 1000);
    assert_string_equal(ration_decision_message(decision),
                        "The limit \"user\" is closed to this client. Try again in 40 minutes.");
    assert_false(ask_into(decision, RATION_PEEK, "user", 1)->allowed);
    assert_int_equal(left_for_all(), 1000);
    assert_true(ask_into(decision, RATION_REFUND, "user", 1)->allowed);
    now_ns = RATION_HOUR;
    assert_int_equal(admitted(1), 2);
    stop();
}

TEST(an_unlimited_tier_can_be_limited_and_banned)
{
    start(POLICY);
    set("user=1", RN_OVERRIDE_BAN, NULL);
    assert_int_equal(admitted(9), 50);
    set("user=9", RN_OVERRIDE_LIMIT, "3/day");
    assert_int_equal(admitted(9), 3);
    set("user=9", RN_OVERRIDE_BAN, NULL);
    assert_int_equal(check("user", 9)->reason, RATION_REASON_BLOCKED);
    g_autoptr(GPtrArray) all = rn_overrides_list(&engine->overrides, 0);
    assert_int_equal(all->len, 2);
    stop();
}

TEST(a_release_goes_by_the_override)
{
    start("rules: [{name: user, key: [user], algorithm: concurrency, limit: unlimited}]");
    set("user=1", RN_OVERRIDE_LIMIT, "2");
    g_autofree char *ticket = g_strdup(check("user", 1)->ticket);
    assert_int_equal(admitted(1), 1);
    assert_int_equal(release_into(decision, ticket)->remaining, 1);
    assert_int_equal(admitted(1), 1);
    stop();
}

TEST(a_new_period_ends_a_limit_and_not_a_ban)
{
    start(POLICY);
    set("user=1", RN_OVERRIDE_LIMIT, "5/day");
    set("user=2", RN_OVERRIDE_BAN, NULL);
    reload(PLANS "limit: 3/h}", NULL);
    assert_int_equal(admitted(1), 3);
    assert_int_equal(admitted(2), 0);
    stop();
}

static void assert_named(const char *pairs, const char *text, const char *same_pairs)
{
    rn_override_terms ban = {RN_OVERRIDE_BAN, .duration = "1h"};
    rn_override *first = make("r", pairs, ban);
    assert_string_equal(shown->str, text);
    rn_override *second = make("r", same_pairs, ban);
    assert_memory_equal(&first->id, &second->id, sizeof first->id);
    rn_override_release(first);
    rn_override_release(second);
}

TEST(a_key_is_named_as_it_is_sent_or_shown)
{
    start("attributes: {team: {lookup: {k1: red}, by: key}, user: {secret: true, fold: true}}\n"
          "rules: [{name: r, key: [team, ip, user], limit: 1/s}]");
    assert_named("key=k1 ip=[2001:db8::7]:80 user=ABCDEFGH", "team=red ip=2001:db8::/64 user=ab...",
                 "team=red ip=2001:db8::/64 user=abcdefgh");
    assert_named(
        "team= ip=::ffff:10.0.0.1 user=", "team= ip=10.0.0.1 user=", "key=k2 ip=10.0.0.1 user=");
    assert_named("team=a\nb ip=x user=a", "team=a\\nb ip=x user=...", "team=a\nb ip=x user=A");
    assert_null(make("r", "team=red user=a", (rn_override_terms){0}));
    assert_non_null(strstr(shown->str, "counts by \"ip\""));
    stop();
}

TEST(terms_that_do_not_suit_are_refused)
{
    static const struct {
        rn_override_terms terms;
        const char *cause;
    } cases[] = {
        {{.limit = "5/h", .duration = "1h"}, "write it as N/day"},
        {{.limit = "five", .duration = "1h"}, "\"five\""},
        {{.limit = "5/day"}, "expires"},
        {{.limit = "5/day", .duration = "60"}, "no unit"},
        {{.limit = "5/day", .burst = "0", .duration = "1h"}, "above 0"},
        {{.duration = "1h"}, "give a limit"},
        {{RN_OVERRIDE_BAN, "5/day", .duration = "1h"}, "not two"},
        {{RN_OVERRIDE_BAN, .duration = "1h", .note = "\xff"}, "UTF-8"},
    };
    start(POLICY);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_null(make("user", "user=1", cases[i].terms));
        if (!strstr(shown->str, cases[i].cause))
            fail_msg("%s lacks %s", shown->str, cases[i].cause);
    }
    stop();
}

/* Format 1, which stores hold: it must load in every later version. */
#define STORED                                                                                     \
    "('9c49e97459f3c394cea3878a334b240469d159ff840b6434', 'limit', 5, 7, 86400000000, 0, "         \
    "3600000000, 'user', 'user=1', '5/day', \"é\\n'\\\"\")"

TEST(the_stored_form_loads_and_damage_is_left_out)
{
    start(POLICY);
    rn_override *made = make("user", "user=1",
                             (rn_override_terms){RN_OVERRIDE_LIMIT, "5/day", "7", "1h", "é\n'\""});
    g_autofree char *text = rn_override_write(made);
    rn_override_release(made);
    assert_string_equal(text, STORED);
    const char *texts[] = {"", "('a', 1)", STORED, "\xff"};
    assert_int_equal(rn_overrides_load(&engine->overrides, texts, G_N_ELEMENTS(texts)), 3);
    assert_int_equal(admitted(1), 7);
    stop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_raised_limit_keeps_use_and_expires),
        cmocka_unit_test(a_burst_that_is_left_out_moves_the_way_of_the_limit),
        cmocka_unit_test(an_exempt_key_is_counted_by_the_other_rules_only),
        cmocka_unit_test(a_ban_denies_until_it_ends_and_charges_nothing),
        cmocka_unit_test(an_unlimited_tier_can_be_limited_and_banned),
        cmocka_unit_test(a_release_goes_by_the_override),
        cmocka_unit_test(a_new_period_ends_a_limit_and_not_a_ban),
        cmocka_unit_test(a_key_is_named_as_it_is_sent_or_shown),
        cmocka_unit_test(terms_that_do_not_suit_are_refused),
        cmocka_unit_test(the_stored_form_loads_and_damage_is_left_out),
    };
    shown = g_string_new(NULL);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    g_string_free(shown, TRUE);
    return failures;
}
