/* Overrides through the shared library. */
#include "overriding.h"

#define PLANS                                                                                      \
    "attributes: {plan: {lookup: {'1': free, '2': free, '9': staff}, by: user}}\n"                 \
    "rules:\n"                                                                                     \
    "- {name: all, limit: 1000/day}\n"                                                             \
    "- {name: user, key: [user], message: Slow down, tiers: [{match: {plan: staff}, limit: "       \
    "unlimited}], "
#define POLICY PLANS "limit: 2/day}"

static void set(const char *pairs, ration_override_kind kind, const char *limit)
{
    ration_override_terms terms = {kind, limit, .duration_us = HOUR_US};
    assert_int_equal(make("user", pairs, terms), RATION_OK);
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
    set("user=1", RATION_OVERRIDE_LIMIT, "5/day");
    assert_int_equal(admitted(1), 3);
    assert_int_equal(admitted(2), 2);
    now_ns = RATION_HOUR - 1000;
    assert_int_equal(ration_decision_rule(check("user", 1), 1)->limit, 5);
    now_ns = RATION_HOUR;
    assert_int_equal(ration_decision_rule(check("user", 1), 1)->limit, 2);
    assert_int_equal(total(), 0);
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
        set("user=1", RATION_OVERRIDE_LIMIT, cases[i].limit);
        assert_int_equal(admitted(1), cases[i].burst);
        stop();
    }
}

TEST(an_exempt_key_is_counted_by_the_other_rules_only)
{
    start(POLICY);
    set("user=1", RATION_OVERRIDE_EXEMPT, NULL);
    assert_int_equal(admitted(1), 50);
    assert_int_equal(left_for_all(), 950);
    assert_int_equal(remove_last(), RATION_OK);
    assert_int_equal(remove_last(), RATION_ERROR_NOT_FOUND);
    assert_int_equal(admitted(1), 2);
    stop();
}

TEST(a_ban_denies_until_it_ends_and_charges_nothing)
{
    start(POLICY);
    set("user=1", RATION_OVERRIDE_BAN, NULL);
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
    set("user=1", RATION_OVERRIDE_BAN, NULL);
    assert_int_equal(admitted(9), 50);
    set("user=9", RATION_OVERRIDE_LIMIT, "3/day");
    assert_int_equal(admitted(9), 3);
    set("user=9", RATION_OVERRIDE_BAN, NULL);
    assert_int_equal(check("user", 9)->reason, RATION_REASON_BLOCKED);
    assert_int_equal(total(), 2);
    stop();
}

TEST(a_release_goes_by_the_override)
{
    start("rules: [{name: user, key: [user], algorithm: concurrency, limit: unlimited}]");
    set("user=1", RATION_OVERRIDE_LIMIT, "2");
    g_autofree char *ticket = g_strdup(check("user", 1)->ticket);
    assert_int_equal(admitted(1), 1);
    assert_int_equal(release_into(decision, ticket)->remaining, 1);
    assert_int_equal(admitted(1), 1);
    stop();
}

TEST(a_new_period_ends_a_limit_and_not_a_ban)
{
    start(POLICY);
    set("user=1", RATION_OVERRIDE_LIMIT, "5/day");
    set("user=2", RATION_OVERRIDE_BAN, NULL);
    reload(PLANS "limit: 3/h}", NULL);
    assert_int_equal(admitted(1), 3);
    assert_int_equal(admitted(2), 0);
    stop();
}

static void assert_named(const char *pairs, const char *text, const char *same_pairs)
{
    assert_int_equal(make("r", pairs, ban), RATION_OK);
    assert_string_equal(shown->str, text);
    g_autofree char *first_id = g_strdup(last_id->str);
    assert_int_equal(make("r", same_pairs, ban), RATION_OK);
    assert_string_equal(last_id->str, first_id);
}

TEST(a_key_is_named_as_it_is_sent_or_shown)
{
    start("attributes: {team: {lookup: {k1: red}, by: key}, user: {secret: true, fold: true}}\n"
          "rules: [{name: r, key: [team, ip, user], limit: 1/s}]");
    assert_named("key=k1 ip=[2001:db8::7]:80 user=ABCDEFGH",
                 "team=red ip=2001:db8::/64 user=ab...93",
                 "team=red ip=2001:db8::/64 user=abcdefgh");
    assert_named("team=a\nb ip=::ffff:10.0.0.1 user=a", "team=a\\nb ip=10.0.0.1 user=...49",
                 "team=a\nb ip=10.0.0.1 user=A");
    assert_int_equal(make("r", "team=red user=a", ban), RATION_ERROR_REQUEST);
    assert_non_null(strstr(shown->str, "counts by \"ip\""));
    stop();
}

TEST(only_a_bucket_takes_a_limit_in_another_period)
{
    ration_override_terms hourly = {.limit = "5/h", .duration_us = 3 * HOUR_US};
    start("rules: [{name: user, key: user, algorithm: fixed_window, limit: 2/day}]");
    assert_int_equal(make("user", "user=1", hourly), RATION_ERROR_REQUEST);
    assert_non_null(strstr(shown->str, "write it as N/day"));
    reload("rules: [{name: user, key: user, limit: 2/day}]", NULL);
    assert_int_equal(admitted(1), 2);
    assert_int_equal(make("user", "user=1", hourly), RATION_OK);
    assert_int_equal(admitted(1), 3);
    assert_int_equal(decision->retry_after_us, HOUR_US / 5);
    now_ns = 3 * RATION_HOUR - 1000;
    assert_int_equal(admitted(1), 5);
    now_ns = 3 * RATION_HOUR;
    assert_int_equal(admitted(1), 0);
    assert_int_equal(ration_decision_rule(decision, 0)->used, 5);
    stop();
}

TEST(terms_that_do_not_suit_are_refused)
{
    static const struct {
        ration_override_terms terms;
        const char *cause;
    } cases[] = {
        {{.limit = "5/month", .duration_us = HOUR_US}, "follows the calendar"},
        {{.limit = "five", .duration_us = HOUR_US}, "\"five\""},
        {{.limit = "5/day"}, "expires"},
        {{.limit = "5/day", .duration_us = INT64_MAX}, "100 years"},
        {{.limit = "0/day", .burst = 1, .duration_us = HOUR_US}, "above 0"},
        {{.limit = "5/day", .burst = UINT64_MAX, .duration_us = HOUR_US}, "10^15"},
        {{.duration_us = HOUR_US}, "give a limit"},
        {{RATION_OVERRIDE_BAN, "5/day", .duration_us = HOUR_US}, "not two"},
        {{RATION_OVERRIDE_BAN, .duration_us = HOUR_US, .note = "\xff"}, "UTF-8"},
    };
    start(POLICY);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_int_equal(make("user", "user=1", cases[i].terms), RATION_ERROR_REQUEST);
        if (!strstr(shown->str, cases[i].cause))
            fail_msg("%s lacks %s", shown->str, cases[i].cause);
    }
    stop();
}

TEST(arguments_that_no_version_takes_are_refused)
{
    start(POLICY);
    assert_int_equal(make("user", "user=1", (ration_override_terms){.kind = 3}),
                     RATION_ERROR_ARGUMENT);
    assert_int_equal(make("user", "user=1", (ration_override_terms){.reserved[2] = 1}),
                     RATION_ERROR_ARGUMENT);
    assert_int_equal(set_key((ration_override_key){"all", .reserved[0] = 1}, ban),
                     RATION_ERROR_ARGUMENT);
    assert_int_equal(set_key((ration_override_key){"user", .attribute_count = 1}, ban),
                     RATION_ERROR_ARGUMENT);
    assert_int_equal(ration_engine_get_override(engine, NULL, NULL, NULL), RATION_ERROR_ARGUMENT);
    ration_override_page *page;
    assert_int_equal(ration_engine_list_overrides(engine, "7-a", 0, &page, NULL),
                     RATION_ERROR_REQUEST);
    assert_null(page);
    stop();
}

TEST(pages_give_each_once_and_newest_first_while_others_come_and_go)
{
    enum {
        COUNT = 2500
    };
    start(POLICY);
    for (int i = 0; i < COUNT; i++) {
        g_autofree char *pairs = g_strdup_printf("user=%d", i);
        now_ns = i / 7 * RATION_SECOND; /* so that pages end among those of one moment */
        set(pairs, RATION_OVERRIDE_BAN, NULL);
    }
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    char *cursor = NULL;
    int64_t before_us = INT64_MAX;
    do {
        ration_override_page *page;
        assert_int_equal(ration_engine_list_overrides(engine, cursor, 0, &page, NULL), RATION_OK);
        assert_int_equal(page->count, page->next ? RATION_MAX_OVERRIDE_PAGE : 500);
        for (size_t i = 0; i < page->count; i++) {
            assert_true(g_hash_table_add(seen, g_strdup(page->overrides[i]->key)));
            assert_true(page->overrides[i]->created_us <= before_us);
            before_us = page->overrides[i]->created_us;
        }
        set("user=new", RATION_OVERRIDE_BAN, NULL);
        g_string_assign(last_id, page->overrides[page->count - 1]->id);
        assert_int_equal(remove_last(), RATION_OK);
        g_free(cursor);
        cursor = g_strdup(page->next);
        ration_override_page_free(page);
    } while (cursor);
    assert_int_equal(g_hash_table_size(seen), COUNT);
    stop();
}

#define HIDDEN "(holds a secret)"
#define SECRETS "attributes: {key: {secret: true}}\n"
#define RULES                                                                                      \
    "rules: [{name: r, key: [user, key], limit: 1/s}, {name: user, key: [user], limit: 1/s}]"

static void assert_shown(const char *id, const char *text)
{
    ration_override *found;
    assert_int_equal(
        ration_engine_get_override(engine, &(ration_override_key){.id = id}, &found, NULL),
        RATION_OK);
    assert_string_equal(found->key, text);
    ration_override_free(found);
}

TEST(a_label_from_the_caller_shows_no_secret)
{
    static const struct {
        const char *rule, *label;
        bool is_shown;
    } cases[] = {{"r", "user=a key=sk_l...", true},
                 {"r", "user=a b=c d key=\\t\\x01\\u202eé...", true},
                 {"r", "user= key=", true},
                 {"r", "user=a key=sk_live_1", false},
                 {"r", "user=a key=sk_l...97bfa", true},
                 {"r", "user=a key=sk_l...0123456", false},
                 {"r", "user=a key=sk_li...", false},
                 {"r", "user=a key=... sk_live_1", false},
                 {"r", "user=a key=sk_live_1 key=...", false},
                 {"r", "user=a key=... user=sk_live_1", false},
                 {"r", "sk_live_1 user=a key=...", false},
                 {"r", "user=a Key=sk_live_1", false},
                 {"r", "user=a key=\\", false},
                 {"r", "sk_live_1", false},
                 {"user", "Ann's laptop", true},
                 {"user", "user=a key=sk_live_1", false}};
    start(SECRETS RULES);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        make(cases[i].rule, *cases[i].rule == 'r' ? "user=a key=b" : "user=a", ban);
        g_autofree char *id = g_strdup(last_id->str);
        set_key((ration_override_key){.id = id, .label = cases[i].label}, ban);
        assert_string_equal(shown->str, cases[i].is_shown ? cases[i].label : HIDDEN);
    }
    reload(RULES, NULL);
    assert_shown(last_id->str, HIDDEN); /* it was never stored */
    stop();
}

TEST(a_label_shows_no_secret_after_its_attribute_or_rule_has_changed)
{
    start(RULES);
    ration_attribute pairs[] = {{{"user", 4}, {"a", 1}},
                                {{"key", 3}, ration_text_of("ab... b=cdef")}};
    set_key((ration_override_key){"r", pairs, .attribute_count = 2}, ban);
    g_autofree char *clear = g_strdup(last_id->str);
    reload(SECRETS RULES, NULL);
    assert_shown(clear, HIDDEN);
    make("r", "user=a key=sk_live_12345678", ban);
    reload(SECRETS "rules: []", NULL);
    assert_shown(clear, HIDDEN);
    assert_shown(last_id->str, "user=a key=sk_l...97bfa");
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
        cmocka_unit_test(only_a_bucket_takes_a_limit_in_another_period),
        cmocka_unit_test(terms_that_do_not_suit_are_refused),
        cmocka_unit_test(arguments_that_no_version_takes_are_refused),
        cmocka_unit_test(pages_give_each_once_and_newest_first_while_others_come_and_go),
        cmocka_unit_test(a_label_from_the_caller_shows_no_secret),
        cmocka_unit_test(a_label_shows_no_secret_after_its_attribute_or_rule_has_changed),
    };
    return cmocka_run_group_tests(tests, make_texts, free_texts);
}
