/* The engine's calls: batches, reloads, messages and tickets. */
#include "engine/fixture.h"

#include <glib.h>

TEST(a_batch_runs_in_order_and_an_error_stays_with_its_request)
{
    enum {
        COUNT = 50,
        WRONG = 20
    };
    start("rules: [{name: r, limit: 40/h}]");
    ration_request requests[COUNT] = {[WRONG] = {.op = RATION_RESET}};
    ration_decision *decisions[COUNT];
    for (int i = 0; i < COUNT; i++)
        decisions[i] = ration_decision_new(engine);
    assert_int_equal(ration_engine_submit(engine, requests, decisions, COUNT, NULL, NULL),
                     RATION_OK);
    for (int i = 0; i < COUNT; i++) {
        assert_int_equal(decisions[i]->status, i == WRONG ? RATION_ERROR_REQUEST : RATION_OK);
        assert_int_equal(decisions[i]->allowed, i != WRONG && i <= 40);
        assert_int_equal(ration_decision_message(decisions[i]) == NULL, decisions[i]->allowed);
        if (decisions[i]->allowed)
            assert_int_equal(decisions[i]->remaining, 39 - i + (i > WRONG));
        ration_decision_free(decisions[i]);
    }
    stop();
}

TEST(a_reload_says_which_rules_lose_their_use)
{
    start("rules:\n"
          "- {name: kept, limit: 1/min}\n"
          "- {name: a, limit: 1/min}\n"
          "- {name: p, algorithm: fixed_window, limit: 1/30d}\n"
          "- {name: k, limit: 1/min, key: [user]}\n"
          "- {name: gone, limit: 1/min}\n");
    check("user", 1);
    char *notes = NULL;
    const char *changed = "rules:\n"
                          "- {name: new, limit: 1/min}\n"
                          "- {name: k, limit: 1/min, key: [user, ip]}\n"
                          "- {name: p, algorithm: fixed_window, limit: 1/month}\n"
                          "- {name: a, limit: 1/min, algorithm: sliding_log}\n"
                          "- {name: kept, limit: 1/60s, message: Slow down.}\n";
    reload(changed, &notes);
    assert_string_equal(notes, "rule \"a\" starts afresh, as its algorithm changed\n"
                               "rule \"p\" starts afresh, as its period changed\n"
                               "rule \"k\" starts afresh, as its key changed\n"
                               "rule \"gone\" is gone, and its use with it\n"
                               "rule \"new\" starts afresh, as it is new\n");
    free(notes);
    assert_string_equal(ration_decision_rule(decision, 4)->name, "gone");

    check("user", 1);
    for (size_t i = 0; i < 5; i++)
        assert_int_equal(ration_decision_rule(decision, i)->allowed, i != 4);
    assert_null(ration_decision_rule(decision, 5));
    reload(changed, &notes);
    assert_null(notes);
    stop();
}

TEST(a_message_names_the_rule_with_the_longest_wait)
{
    static const char *const cases[][2] = {
        {"{name: a, limit: 1/10ms}", "The limit \"a\" is used up. Try again in 1 second."},
        {"{name: a, limit: 1/119s}", "The limit \"a\" is used up. Try again in 119 seconds."},
        {"{name: a, limit: 1/121s}", "The limit \"a\" is used up. Try again in 3 minutes."},
        {"{name: a, limit: 1/s}, {name: b, limit: 1/week}",
         "The limit \"b\" is used up. Try again in 7 days."},
        {"{name: b, limit: 1/day}, {name: a, limit: 1/day}",
         "The limit \"a\" is used up. Try again in 24 hours."},
        {"{name: a, limit: 1/s, message: Slow down.}, {name: b, limit: 1/h, shadow: true}",
         "Slow down."},
        {"{name: a, limit: 0/s}", "The limit \"a\" allows no requests."},
        {"{name: a, limit: 1/s, cost: 2}", "The limit \"a\" never allows a request this large."},
        {"{name: a, limit: 1/s, block_for: 1h}", "The limit \"a\" was exceeded, and further "
                                                 "requests are blocked. Try again in 60 minutes."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        char *yaml = g_strdup_printf("rules: [%s]", cases[i][0]);
        start(yaml);
        for (int attempt = 0; attempt < 3; attempt++)
            check("user", 1);
        assert_string_equal(ration_decision_message(decision), cases[i][1]);
        g_free(yaml);
        stop();
    }
}

TEST(a_shadow_engine_denies_nothing)
{
    start_with("rules: [{name: r, limit: 1/h}]", (ration_engine_options){.shadow = true});
    check("user", 1);
    assert_true(check("user", 1)->allowed);
    assert_int_equal(decision->remaining, RATION_UNLIMITED);
    assert_false(ration_decision_rule(decision, 0)->allowed);
    stop();
}

#define SLOTS(name, fields) "- {name: " #name ", algorithm: concurrency, limit: 1" fields "}\n"

TEST(a_ticket_outlives_a_reload_and_may_be_released_rule_by_rule)
{
    start("rules:\n" SLOTS(a, ", key: [user]") SLOTS(b, "") SLOTS(c, ""));
    char *ticket = g_strdup(check("user", 1)->ticket);
    reload("rules:\n" SLOTS(b, "") SLOTS(a, ", key: [user]"), NULL);

    ration_request only_a = {.op = RATION_RELEASE,
                             .ticket = ration_text_of(ticket),
                             .rules = &(ration_text){"a", 1},
                             .rule_count = 1};
    assert_int_equal(ration_engine_decide(engine, &only_a, decision), RATION_OK);
    assert_null(check("user", 1)->ticket);
    assert_false(ration_decision_rule(decision, 0)->allowed);
    assert_true(ration_decision_rule(decision, 1)->allowed);

    assert_int_equal(release_into(decision, ticket)->rule_count, 2);
    assert_string_equal(ration_decision_rule(decision, 0)->name, "b");
    assert_true(check("user", 1)->allowed);
    assert_int_equal(release_into(decision, ticket)->remaining, 0);
    g_free(ticket);
    stop();
}

TEST(a_changed_ticket_frees_nothing)
{
    start("rules:\n" SLOTS(a, ""));
    char *ticket = g_strdup(check("user", 1)->ticket);
    for (size_t i = 0; i < 42; i++) { /* the rest names a tier and a key in Redis */
        char *changed = g_strdup(ticket);
        changed[i] = (char)(g_ascii_isupper(changed[i]) && changed[i] < 'M' ? 'z' : 'A');
        release_into(decision, changed);
        changed[i + 1] = '\0';
        assert_int_equal(release_into(decision, changed)->status, RATION_ERROR_REQUEST);
        assert_false(check("user", 1)->allowed);
        g_free(changed);
    }
    assert_int_equal(release_into(decision, ticket)->remaining, 1);
    g_free(ticket);
    stop();
}

TEST(a_ticket_that_names_a_rule_twice_is_refused)
{
    start("rules:\n" SLOTS(a, ""));
    char *ticket =
        g_strdelimit(g_strdelimit(g_strdup(check("user", 1)->ticket), "-", '+'), "_", '/');
    char *padded = g_strconcat(ticket, "==", NULL);
    gsize size = 0;
    GByteArray *bytes = g_byte_array_new();
    guchar *decoded = g_base64_decode_inplace(padded, &size);
    g_byte_array_append(bytes, decoded, size);
    for (int copy = 0; copy < 2; copy++)
        g_byte_array_append(bytes, decoded + 16, size - 16);
    char *forged =
        g_strdelimit(g_strdelimit(g_base64_encode(bytes->data, bytes->len), "+", '-'), "/", '_');
    *strchrnul(forged, '=') = '\0';
    assert_int_equal(release_into(decision, forged)->status, RATION_ERROR_REQUEST);
    g_free(forged);
    g_free(padded);
    g_byte_array_free(bytes, TRUE);
    g_free(ticket);
    stop();
}

TEST(wrong_arguments_are_errors)
{
    ration_policy *policy = parse("rules: [{name: r, limit: 1/s}]");
    ration_engine *other = NULL;
    char *error = NULL;
    assert_int_equal(
        ration_engine_new(policy, &(ration_engine_options){.memory_bytes = 1}, &other, &error),
        RATION_ERROR_MEMORY_CAP);
    assert_non_null(strstr(error, "64 KiB"));
    free(error);

    start("rules: [{name: r, limit: 1/s}]");
    assert_true(check("user", 1)->allowed);
    assert_int_equal(ration_engine_new(policy, NULL, &other, NULL), RATION_OK);
    assert_int_equal(ration_engine_decide(other, &(ration_request){0}, decision),
                     RATION_ERROR_ARGUMENT);
    assert_false(decision->allowed);
    ration_engine_free(other);
    ration_policy_free(policy);
    stop();
}

TEST(options_of_a_later_version_are_refused)
{
    const char *yaml = "rules: [{name: r, limit: 1/s}]";
    ration_policy *policy;
    assert_int_equal(ration_policy_parse(yaml, strlen(yaml), NULL, &policy, NULL), RATION_OK);
    ration_engine_options options = {0};
    options.reserved[G_N_ELEMENTS(options.reserved) - 1] = 1;
    ration_engine *refused;
    assert_int_equal(ration_engine_new(policy, &options, &refused, NULL), RATION_ERROR_ARGUMENT);
    assert_null(refused);
    ration_policy_free(policy);
}

static void reload_with_tenants(int count)
{
    static char yaml[32768];
    char *end = stpcpy(yaml, "rules:\n");
    for (int i = 0; i < count; i++)
        end += snprintf(end, (size_t)(yaml + sizeof yaml - end),
                        "- {name: r%d, match: {tenant: %d}, limit: 5/day}\n", i, i);
    reload(yaml, NULL);
}

/* A large policy comes with hints for prefetching, which a decision must not carry to the next. */
TEST(a_decision_follows_reloads_between_few_rules_and_many)
{
    start("rules: []");
    static const int counts[] = {200, 3, 400, 150};
    for (int i = 0; i < 4; i++) {
        reload_with_tenants(counts[i]);
        assert_int_equal(check("tenant", 0)->remaining, 4 - i);
        ration_engine_tidy(engine);
        assert_int_equal(check("tenant", (uint64_t)counts[i] - 1)->remaining, 4);
    }
    stop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_of_a_later_version_are_refused),
        cmocka_unit_test(a_batch_runs_in_order_and_an_error_stays_with_its_request),
        cmocka_unit_test(a_reload_says_which_rules_lose_their_use),
        cmocka_unit_test(a_message_names_the_rule_with_the_longest_wait),
        cmocka_unit_test(a_shadow_engine_denies_nothing),
        cmocka_unit_test(a_ticket_outlives_a_reload_and_may_be_released_rule_by_rule),
        cmocka_unit_test(a_changed_ticket_frees_nothing),
        cmocka_unit_test(a_ticket_that_names_a_rule_twice_is_refused),
        cmocka_unit_test(wrong_arguments_are_errors),
        cmocka_unit_test(a_decision_follows_reloads_between_few_rules_and_many),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
