/* Totals, listing, importing and events, in each place that they can be kept. */
#include "plans/fixture.h"

#include <inttypes.h>

#define RULE                                                                                       \
    "name: monthly, key: [account], algorithm: fixed_window, limit: 100/month, durable: true"
#define POLICY                                                                                     \
    "rules:\n"                                                                                     \
    "- {" RULE ", anchor: renews, limit_from: quota, history: 2, notify_at: [100%, 80%],\n"        \
    "   tiers: [{match: {plan: pro}, soft: true}, {match: {plan: staff}, limit: unlimited}]}\n"    \
    "- {name: gate, match: {gate: '*'}, limit: 1/400d, sharing: local, cost: 1}\n"
#define EACH_HOME for (home where = 0; where < HOME_COUNT; where++)

static void append_day(GString *out, int64_t time_us)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(time_us / SECOND_US);
    g_autofree char *day = g_date_time_format(time, "%m-%d");
    g_string_append(out, day);
}

static ration_usage_page *list(const char *account, const char *cursor)
{
    ration_attribute given = {ration_text_of("account"), ration_text_of(account ? account : "")};
    ration_usage_query query = {"monthly", &given, account != NULL, .cursor = cursor};
    ration_usage_page *page;
    assert_int_equal(ration_engine_list_usage(engine, &query, &page, NULL), RATION_OK);
    return page;
}

static void assert_periods(const char *account, const char *expected)
{
    ration_usage_page *page = list(account, NULL);
    g_autoptr(GString) found = g_string_new(NULL);
    for (size_t i = 0; page->count && i < page->keys[0].period_count; i++) {
        const ration_period *period = &page->keys[0].periods[i];
        append_day(g_string_append(found, i ? ", " : ""), period->start_us);
        append_day(g_string_append(found, " to "), period->end_us);
        g_string_append_printf(found, ": %" PRIu64 " of %" PRId64, period->used, period->limit);
    }
    ration_usage_page_free(page);
    if (strcmp(found->str, expected) != 0)
        fail_msg("in home %d: %s\nand not: %s", kept_in, found->str, expected);
}

static ration_event *take(void)
{
    ration_event *event;
    assert_int_equal(ration_engine_take_event(engine, 0, &event, NULL), RATION_OK);
    return event;
}

static void assert_events(const char *expected)
{
    g_autoptr(GString) found = g_string_new(NULL);
    for (ration_event *event; (event = take()); ration_event_free(event)) {
        g_string_append_printf(found, "%s%s %u%%", found->len ? ", " : "",
                               event->attributes[0].value.data, event->share_ppm / 10000);
        assert_true(found->len < 1000);
        assert_int_equal(ration_engine_confirm_event(engine, event, NULL), RATION_OK);
    }
    if (strcmp(found->str, expected) != 0)
        fail_msg("in home %d: %s\nand not: %s", kept_in, found->str, expected);
}

TEST(totals_are_what_was_granted_and_charged)
{
    EACH_HOME
    {
        go_to("2027-01-10");
        begin(where, POLICY);
        spend("account=a gate=1", 60);
        assert_false(spend("account=a", 50)->allowed);
        assert_false(spend("account=a gate=1", 5)->allowed);
        ask_for(RATION_PEEK, "account=a", 7, NULL);
        ask_for(RATION_CHARGE, "account=a", 70, NULL);
        ask_for(RATION_REFUND, "account=a", 10, NULL);
        assert_periods("a", "01-01 to 02-01: 120 of 100");
        ask_for(RATION_RESET, "account=a", 0, NULL);
        assert_int_equal(spend("account=a", 5)->remaining, 95);
        crash();
        go_to("2027-02-01");
        spend("account=a plan=pro quota=200", 250);
        assert_periods("a", "01-01 to 02-01: 125 of 100, 02-01 to 03-01: 250 of 200");
        assert_periods("b", "");
        go_to("2027-04-30");
        assert_periods("a", "02-01 to 03-01: 250 of 200");
        spend("account=a", 1);
        go_to("2027-05-03");
        assert_periods("a", "04-01 to 05-01: 1 of 100");
        end();
    }
}

TEST(unlimited_and_exempt_keys_have_totals_that_count_against_nothing)
{
    EACH_HOME
    {
        go_to("2027-01-10");
        begin(where, POLICY);
        assert_int_equal(spend("account=a plan=staff gate=1", 500)->rule_count, 1);
        assert_false(spend("account=a plan=staff gate=1", 9)->allowed);
        assert_int_equal(spend("account=a quota=unlimited", 40)->remaining, RATION_UNLIMITED);
        ask_for(RATION_REFUND, "account=a plan=staff", 15, NULL);
        crash();
        assert_periods("a", "01-01 to 02-01: 525 of -1");
        ration_attribute account = {ration_text_of("account"), ration_text_of("a")};
        ration_override_key key = {"monthly", &account, .attribute_count = 1};
        ration_engine_set_override(
            engine, &key, &(ration_override_terms){RATION_OVERRIDE_EXEMPT, .duration_us = DAY_US},
            NULL, NULL);
        spend("account=a", 300);
        ration_engine_remove_override(engine, &key, NULL, NULL);
        assert_int_equal(spend("account=a", 1)->remaining, 99);
        assert_periods("a", "01-01 to 02-01: 826 of 100");
        assert_events("");
        end();
    }
}

TEST(every_unit_is_in_one_period_when_anchors_change)
{
    EACH_HOME
    {
        go_to("2027-01-20");
        begin(where, POLICY);
        spend("account=a", 5);
        go_to("2027-02-03");
        spend("account=a", 7);
        spend("account=a renews=2027-01-25", 1);
        assert_periods("a", "01-01 to 02-01: 5 of 100, 02-01 to 02-25: 8 of 100");
        go_to("2027-02-12");
        assert_int_equal(spend("account=a renews=2027-02-10", 2)->remaining, 98);
        assert_periods("a", "01-01 to 02-01: 5 of 100, 02-01 to 02-10: 8 of 100, "
                            "02-10 to 03-10: 2 of 100");
        end();
    }
}

TEST(a_history_that_is_added_or_set_aside_loses_nothing)
{
    EACH_HOME
    {
        go_to("2027-01-10");
        begin(where, "rules: [{" RULE "}]");
        spend("account=a", 79);
        reload(POLICY, NULL);
        assert_int_equal(spend("account=a", 1)->remaining, 20);
        assert_events("a 80%");
        reload("rules: [{name: other, limit: 1/s}]", NULL);
        crash();
        reload(POLICY, NULL);
        assert_periods("a", "01-01 to 02-01: 80 of 100");
        end();
    }
}

TEST(a_share_is_announced_once_a_window_and_in_order)
{
    EACH_HOME
    {
        go_to("2027-01-10");
        begin(where, POLICY);
        spend("account=a gate=1", 79);
        assert_false(spend("account=a gate=1", 1)->allowed);
        assert_events("");
        spend("account=a", 21);
        ration_event *first = take();
        assert_null(take());
        crash();
        ration_event *again = take();
        assert_string_equal(first->id, again->id);
        assert_int_equal(again->share_ppm, 800000);
        assert_int_equal(again->period.used, 100);
        assert_int_equal(ration_engine_confirm_event(engine, again, NULL), RATION_OK);
        ration_event_free(first);
        ration_event_free(again);
        assert_events("a 100%");
        ask_for(RATION_REFUND, "account=a", 50, NULL);
        spend("account=a", 50);
        crash();
        assert_events("");

        /* A downgrade reaches a share too, and an event outlasts its window's history. */
        spend("account=b", 10);
        assert_false(spend("account=b quota=10", 1)->allowed);
        go_to("2027-09-01");
        ration_engine_tidy(engine);
        spend("account=a", 80);
        assert_events("b 80%, a 80%, b 100%");
        end();
    }
}

TEST(more_events_than_hints_all_come)
{
    EACH_HOME
    {
        go_to("2027-01-10");
        begin(where, POLICY);
        assert_events("");
        for (int i = 0; i < 1500; i++) {
            g_autofree char *pairs = g_strdup_printf("account=%d", i);
            spend(pairs, 80);
        }
        int count = 0;
        for (ration_event *event; (event = take()); ration_event_free(event))
            count++;
        assert_int_equal(count, 1500);

        g_autoptr(GHashTable) listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        g_autofree char *cursor = NULL;
        do {
            ration_usage_page *page = list(NULL, cursor);
            assert_true(page->count < 1500);
            for (size_t i = 0; i < page->count; i++)
                assert_true(
                    g_hash_table_add(listed, g_strdup(page->keys[i].attributes[0].value.data)));
            g_free(cursor);
            cursor = g_strdup(page->next);
            ration_usage_page_free(page);
        } while (cursor);
        assert_int_equal(g_hash_table_size(listed), 1500);
        end();
    }
}

TEST(an_import_keeps_quotas_adds_to_new_use_and_can_be_repeated)
{
    static const char policy[] = "attributes: {account: {secret: true}}\n" POLICY;
    EACH_HOME
    {
        go_to("2027-01-20");
        begin((where + 1) % HOME_COUNT, policy);
        spend("account=sk_live_4f9a1c renews=2027-01-15", 30);
        go_to("2027-02-20");
        spend("account=sk_live_4f9a1c renews=2027-01-15", 85);
        spend("account=sk_live_4f9a1c renews=2027-01-15 plan=staff", 1000);
        assert_events("sk_...2b3a 80%");
        ration_usage_page *page = list(NULL, NULL);
        end();

        begin(where, policy);
        spend("account=sk_live_4f9a1c renews=2027-01-15", 5);
        for (int round = 0; round < 2; round++)
            assert_int_equal(
                ration_engine_import_usage(engine, "monthly", page->keys, page->count, false, NULL),
                RATION_OK);
        crash();
        assert_int_equal(spend("account=sk_live_4f9a1c renews=2027-01-15", 1)->remaining, 9);
        assert_periods("sk_live_4f9a1c", "01-15 to 02-15: 30 of 100, 02-15 to 03-15: 1091 of 100");
        assert_events("");

        reload("rules: [{name: monthly, key: user, algorithm: fixed_window, limit: 1/month, "
               "history: 1}]",
               NULL);
        char *error = NULL;
        assert_int_equal(ration_engine_import_usage(engine, "monthly", page->keys, 1, true, &error),
                         RATION_ERROR_REQUEST);
        assert_non_null(strstr(error, "another name, period or key"));
        free(error);
        ration_usage_page_free(page);
        end();
    }
}

static void import_all(const ration_usage_page *page)
{
    assert_int_equal(
        ration_engine_import_usage(engine, "monthly", page->keys, page->count, false, NULL),
        RATION_OK);
}

TEST(a_later_export_brings_refunds_restarts_and_events_that_are_due)
{
    EACH_HOME
    {
        go_to("2027-01-10");
        begin(MEMORY, POLICY);
        spend("account=a", 50);
        spend("account=b", 30);
        ration_usage_page *earlier = list(NULL, NULL);
        go_to("2027-01-13");
        spend("account=a renews=2027-01-12", 85);
        ask_for(RATION_REFUND, "account=b", 20, NULL);
        ration_usage_page *later = list(NULL, NULL);
        ration_event *undelivered = take();
        end();

        begin(where, POLICY);
        assert_events("");
        import_all(earlier);
        import_all(later);
        import_all(earlier);
        assert_periods("a", "01-01 to 01-12: 50 of 100, 01-12 to 02-12: 85 of 100");
        assert_periods("b", "01-01 to 02-01: 10 of 100");
        ration_event *moved = take();
        assert_string_equal(moved->id, undelivered->id);
        assert_int_equal(spend("account=a renews=2027-01-12", 1)->remaining, 14);
        ration_event_free(moved);
        ration_event_free(undelivered);
        ration_usage_page_free(earlier);
        ration_usage_page_free(later);
        end();
    }
}

TEST(a_refund_lowers_the_total_though_the_counter_lacks_its_units)
{
    EACH_HOME
    {
        go_to("2027-01-10");
        begin(where, POLICY);
        spend("account=a plan=staff", 6);
        spend("account=a", 4);
        ask_for(RATION_RESET, "account=a", 0, NULL);
        assert_int_equal(ask_for(RATION_REFUND, "account=a", 9, NULL)->remaining, 100);
        assert_periods("a", "01-01 to 02-01: 1 of 100");
        end();
    }
}

static void renew_all(void)
{
    for (bool has_more = true; has_more;)
        assert_int_equal(ration_engine_renew_usage(engine, &has_more, NULL), RATION_OK);
}

static bool id_holds(const char *text)
{
    ration_usage_page *page = list(NULL, NULL);
    g_autofree char *id = g_strdelimit(g_strconcat(page->keys[0].id, "==", NULL), "-", '+');
    gsize size;
    g_autofree guchar *bytes = g_base64_decode(g_strdelimit(id, "_", '/'), &size);
    ration_usage_page_free(page);
    return memmem(bytes, size, text, strlen(text)) != NULL;
}

TEST(an_idle_key_follows_a_longer_history_and_a_new_secret)
{
    EACH_HOME
    {
        go_to("2027-01-10");
        begin(where, "rules: [{" RULE ", history: 1}]");
        spend("account=sk_live_0123456789", 5);
        assert_true(id_holds("sk_live_0123"));
        reload("attributes: {account: {secret: true}}\nrules: [{" RULE ", history: 12}]", NULL);
        assert_false(id_holds("sk_live"));
        renew_all();
        crash();
        reload("rules: [{" RULE ", history: 12}]", NULL);
        assert_false(id_holds("sk_live"));
        go_to("2027-12-01");
        ration_engine_tidy(engine);
        spend("account=other", 1);
        assert_periods("sk_live_0123456789", "01-01 to 02-01: 5 of 100");
        ration_usage_page *page = list(NULL, NULL);
        assert_int_equal(page->count, 2);
        ration_usage_page_free(page);
        end();
    }
}

TEST(a_full_memory_does_not_reach_the_totals)
{
    memory_bytes = RATION_MIN_MEMORY;
    go_to("2027-01-10");
    begin(MEMORY, POLICY);
    memory_bytes = 0;
    g_autofree char *pairs = NULL;
    for (int i = 0; i == 0 || !decision->uncounted; i++) {
        g_free(pairs);
        spend(pairs = g_strdup_printf("account=%d plan=pro", i), 3);
        assert_true(decision->allowed);
    }
    spend(pairs, 4);
    *strchr(pairs, ' ') = '\0';
    assert_periods(pairs + strlen("account="), "01-01 to 02-01: 7 of 100");
    end();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_are_what_was_granted_and_charged),
        cmocka_unit_test(unlimited_and_exempt_keys_have_totals_that_count_against_nothing),
        cmocka_unit_test(every_unit_is_in_one_period_when_anchors_change),
        cmocka_unit_test(a_history_that_is_added_or_set_aside_loses_nothing),
        cmocka_unit_test(a_share_is_announced_once_a_window_and_in_order),
        cmocka_unit_test(more_events_than_hints_all_come),
        cmocka_unit_test(an_import_keeps_quotas_adds_to_new_use_and_can_be_repeated),
        cmocka_unit_test(a_later_export_brings_refunds_restarts_and_events_that_are_due),
        cmocka_unit_test(a_refund_lowers_the_total_though_the_counter_lacks_its_units),
        cmocka_unit_test(an_idle_key_follows_a_longer_history_and_a_new_secret),
        cmocka_unit_test(a_full_memory_does_not_reach_the_totals),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
