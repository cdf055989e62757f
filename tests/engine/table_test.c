#include "engine/engine.h"
#include "engine/fixture.h"

#define RULES                                                                                      \
    "rules:\n"                                                                                     \
    "- {name: api, key: [user], limit: 10/day, limit_from: quota, cost: price,\n"                  \
    "   tiers: [{match: {plan: pro}, limit: 100/day}]}\n"
#define POLICY_WITH(user)                                                                          \
    "attributes:\n"                                                                                \
    "  user: " user "\n"                                                                           \
    "  plan: {table: customers, by: user, default: free}\n"                                        \
    "  quota: {table: customers, by: user, column: monthly_quota}\n"                               \
    "  price: {table: customers, by: user, default: 1}\n" RULES
#define PLAIN POLICY_WITH("{}")
#define FOLDED POLICY_WITH("{fold: true}")
#define SECRET POLICY_WITH("{secret: true}")
#define NO_TABLES "rules: [{name: api, key: [user], limit: 10/day}]"
#define KEY "sk_live_0123456789"
#define MASKED_KEY "sk_l...6bcdc0d917d09028a35d93d4c0b56b64"

static char *error;

static ration_attribute pair(const char *name, const char *value)
{
    return (ration_attribute){ration_text_of(name), ration_text_of(value)};
}

static ration_status try_set(const char *key, const char *name, const char *value)
{
    free(error);
    ration_attribute column = pair(name, value);
    return ration_engine_set_row(engine, "customers", ration_text_of(key), &column, 1, NULL,
                                 &error);
}

static void set(const char *key, const char *name, const char *value)
{
    assert_int_equal(try_set(key, name, value), RATION_OK);
}

static ration_status remove_row(const char *key)
{
    return ration_engine_remove_row(engine, "customers", ration_text_of(key), NULL, NULL);
}

/* The caller claims a plan and a quota, which must never count. */
static uint64_t limit_on(ration_engine *asked, const char *user)
{
    ration_attribute attributes[] = {pair("user", user), pair("plan", "pro"), pair("quota", "7")};
    ration_decision *answer = ration_decision_new(asked);
    ration_request request = {RATION_PEEK, .attributes = attributes, .attribute_count = 3};
    ration_engine_decide(asked, &request, answer);
    uint64_t limit = answer->rule_count ? ration_decision_rule(answer, 0)->limit : 0;
    ration_decision_free(answer);
    return limit;
}

static uint64_t limit_of(const char *user)
{
    return limit_on(engine, user);
}

/* Each row as "key column=value;". */
static void assert_found(const char *search, const char *expected)
{
    ration_row_page *page;
    assert_int_equal(ration_engine_list_rows(engine, "customers",
                                             &(ration_row_query){.search = search}, &page, NULL),
                     RATION_OK);
    g_autoptr(GString) seen = g_string_new(NULL);
    for (size_t i = 0; i < page->count; i++) {
        const ration_row *row = page->rows[i];
        g_string_append(seen, row->key);
        for (size_t j = 0; j < row->column_count; j++)
            g_string_append_printf(seen, " %s=%s", row->columns[j].name.data,
                                   row->columns[j].value.data);
        g_string_append_c(seen, ';');
    }
    ration_row_page_free(page);
    assert_string_equal(seen->str, expected);
}

TEST(a_row_holds_at_once_and_replaces_what_the_caller_sent)
{
    start(PLAIN);
    assert_int_equal(limit_of("ann"), 10);
    set("ann", "plan", " pro ");
    assert_int_equal(limit_of("ann"), 100);
    assert_int_equal(limit_of("Ann"), 10);
    set("ann", "Monthly Quota", "5k");
    assert_int_equal(limit_of("ann"), 5000);
    assert_found(NULL, "ann monthly_quota=5k;");
    assert_int_equal(remove_row("ann"), RATION_OK);
    assert_int_equal(remove_row("ann"), RATION_ERROR_NOT_FOUND);
    assert_int_equal(limit_of("ann"), 10);
    stop();
}

TEST(two_engines_on_one_policy_have_rows_of_their_own)
{
    start(PLAIN);
    set("ann", "plan", "pro");
    ration_policy *policy = ration_engine_policy(engine);
    ration_engine *other;
    assert_int_equal(ration_engine_new(policy, NULL, &other, NULL), RATION_OK);
    ration_policy_free(policy);
    assert_int_equal(limit_of("ann"), 100);
    stop();
    assert_int_equal(limit_on(other, "ann"), 10);
    ration_engine_free(other);
}

TEST(a_row_that_is_wrong_is_refused_with_its_cause)
{
    g_autofree char *long_text = g_strnfill(RATION_MAX_ROW_SIZE + 1, 'x');
    const char *const cases[][4] = {{"ann", "monthly_quota", "lots", "\"lots\""},
                                    {"ann", "price", "1.5", "\"1.5\" is no cost"},
                                    {"", "plan", "pro", "the key is empty"},
                                    {"  ", "plan", "pro", "the key is empty"},
                                    {"\xff", "plan", "pro", "not UTF-8"},
                                    {long_text, "plan", "pro", "the key is too long"},
                                    {"ann", " ", "pro", "needs a name"},
                                    {"ann", "plan", "\xc3", "not UTF-8"},
                                    {"ann", "plan", long_text, "too long"}};
    start(FOLDED);
    set("ann", "plan", "pro");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_int_equal(try_set(cases[i][0], cases[i][1], cases[i][2]), RATION_ERROR_REQUEST);
        assert_non_null(strstr(error, cases[i][3]));
    }
    assert_int_equal(ration_engine_get_row(engine, "a/b", ration_text_of("k"), NULL, NULL),
                     RATION_ERROR_REQUEST);
    assert_found(NULL, "ann plan=pro;");
    stop();
}

TEST(many_changes_are_all_checked_first_and_the_last_for_a_row_holds)
{
    start(FOLDED);
    set("ann", "plan", "pro");
    set("bob", "plan", "pro");
    ration_attribute pro = pair("plan", "pro"), team = pair("plan", "team"),
                     bad = pair("price", "x");
    ration_row_change changes[] = {{ration_text_of("ANN"), &team, .column_count = 1},
                                   {ration_text_of("bob"), .removes = true},
                                   {ration_text_of("Ann"), &pro, .column_count = 1},
                                   {ration_text_of("cy"), &team, .column_count = 1},
                                   {ration_text_of("di"), &bad, .column_count = 1},
                                   {ration_text_of("ed"), &bad, .column_count = 1}};
    ration_row_report *report;
    assert_int_equal(ration_engine_change_rows(engine, "customers", changes, 6, &report, NULL),
                     RATION_ERROR_REQUEST);
    assert_int_equal(report->refused, 4);
    ration_row_report_free(report);
    assert_int_equal(ration_engine_check_rows(engine, "customers", changes, 4, &report, NULL),
                     RATION_OK);
    assert_true(report->added == 1 && report->removed == 1 && report->unchanged == 1);
    assert_string_equal(report->keys[0], "ann");
    ration_row_report_free(report);
    assert_found(NULL, "ann plan=pro;bob plan=pro;");
    assert_int_equal(ration_engine_change_rows(engine, "customers", changes, 4, NULL, NULL),
                     RATION_OK);
    assert_found(NULL, "ann plan=pro;cy plan=team;");

    engine->tables.most_rows = 2;
    assert_int_equal(try_set("di", "plan", "pro"), RATION_ERROR_FULL);
    set("cy", "plan", "pro");
    stop();
}

TEST(an_address_is_one_key_however_it_is_spelt)
{
    start("attributes: {quota: {table: customers, by: ip}}\n"
          "rules: [{name: api, limit: 10/day, limit_from: quota}]");
    set("2001:DB8:0::1", "quota", "5");
    set("::ffff:10.0.0.1", "quota", "6");
    assert_int_equal(try_set("10.0.0.0/8", "quota", "7"), RATION_ERROR_REQUEST);
    assert_found(NULL, "10.0.0.1 quota=6;2001:db8::1 quota=5;");
    ration_attribute ip = pair("ip", "[2001:db8::1]:443");
    ration_engine_decide(engine, &(ration_request){.attributes = &ip, .attribute_count = 1},
                         decision);
    assert_int_equal(decision->remaining, 4);
    stop();
}

TEST(a_secret_key_is_masked_and_its_mask_serves_an_operator_but_no_request)
{
    start(SECRET);
    set(KEY, "plan", "pro");
    assert_int_equal(limit_of(KEY), 100);
    assert_int_equal(limit_of(MASKED_KEY), 10);
    assert_found(KEY, MASKED_KEY " plan=pro;");
    assert_found("live_0123", "");
    set(MASKED_KEY, "monthly_quota", "3");
    assert_int_equal(limit_of(KEY), 3);
    assert_int_equal(remove_row(MASKED_KEY), RATION_OK);
    assert_found(NULL, "");
    stop();
}

TEST(rows_follow_the_policy_through_reloads)
{
    start(NO_TABLES);
    set("Ann", "plan", "free");
    set("ANN", "plan", "pro");
    set(KEY, "Plan", "pro");
    reload(FOLDED, NULL);
    assert_found(NULL, "ann plan=pro;" KEY " Plan=pro;");
    assert_int_equal(limit_of("aNN"), 100);
    assert_int_equal(remove_row("Ann"), RATION_OK);

    reload(SECRET, NULL);
    assert_int_equal(limit_of(KEY), 100);
    reload(PLAIN, NULL);
    assert_found(NULL, MASKED_KEY " Plan=pro;");
    assert_int_equal(limit_of(KEY), 100);
    set(KEY, "plan", "free");
    assert_found(NULL, KEY " plan=free;");
    stop();
}

TEST(a_search_finds_part_of_a_key_or_value_in_any_case)
{
    start(PLAIN);
    set("acme", "name", "\u00d6l GmbH");
    set("Beta", "plan", "pro");
    assert_found("ET", "Beta plan=pro;");
    assert_found("\u00f6L g", "acme name=\u00d6l GmbH;");
    assert_found("name", "");
    stop();
}

static void set_number(uint64_t number, uint64_t quota)
{
    char key[24], value[24];
    snprintf(key, sizeof key, "%llu", (unsigned long long)number);
    snprintf(value, sizeof value, "%llu", (unsigned long long)quota);
    if (quota)
        set(key, "monthly_quota", value);
    else
        remove_row(key);
}

TEST(paging_meets_each_row_once_while_the_table_grows)
{
    enum {
        COUNT = 3000
    };
    start(PLAIN);
    for (uint64_t i = 0; i < COUNT; i++)
        set_number(i, 1);
    uint8_t seen[COUNT] = {0};
    g_autofree char *cursor = NULL;
    uint64_t added = COUNT;
    do {
        ration_row_page *page;
        ration_row_query query = {cursor, .limit = 97};
        assert_int_equal(ration_engine_list_rows(engine, "customers", &query, &page, NULL),
                         RATION_OK);
        assert_true(page->count == 97 || !page->next);
        for (size_t i = 0; i < page->count; i++) {
            uint64_t number = g_ascii_strtoull(page->rows[i]->key, NULL, 10);
            seen[MIN(number, COUNT - 1)] += number < COUNT;
        }
        g_free(cursor);
        cursor = g_strdup(page->next);
        ration_row_page_free(page);
        for (int i = 0; i < 150; i++)
            set_number(added++, 1);
    } while (cursor);
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(seen[i], 1);
    ration_row_page *page;
    ration_row_query forged = {.cursor = "0123456789abcdef01234567"};
    assert_int_equal(ration_engine_list_rows(engine, "customers", &forged, &page, NULL),
                     RATION_ERROR_REQUEST);
    stop();
}

TEST(a_large_table_decides_alike_and_its_policy_may_be_held_through_reloads)
{
    start(PLAIN);
    for (uint64_t i = 1; i <= 25000; i++)
        set_number(i, i);
    assert_int_equal(check("user", 24999)->remaining, 24998);
    ration_policy *held = ration_engine_policy(engine);
    ration_decision_clear(decision);
    reload("rules: []", NULL);
    assert_int_equal(engine->retired->len, 1);
    ration_policy_free(held);
    ration_engine_tidy(engine);
    assert_int_equal(engine->retired->len, 0);
    stop();
}

static atomic_bool is_writing;

static void *count_misses(void *context G_GNUC_UNUSED)
{
    size_t misses = 0;
    while (is_writing)
        misses += limit_of(KEY) != 100;
    return GSIZE_TO_POINTER(misses);
}

TEST(random_changes_match_a_model_and_a_reader_never_misses_a_row)
{
    enum {
        COUNT = 2000
    };
    start(PLAIN);
    set(KEY, "plan", "pro");
    is_writing = true;
    GThread *reader = g_thread_new(NULL, count_misses, NULL);
    uint64_t quotas[COUNT] = {0};
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (int i = 0; i < 8 * COUNT; i++) {
        uint64_t number = g_rand_int(dice) % COUNT;
        set_number(number, quotas[number] = g_rand_int(dice) % 3 ? g_rand_int(dice) >> i % 30 : 0);
        if (i % (2 * COUNT) == COUNT) {
            reload(i % (4 * COUNT) == COUNT ? SECRET : PLAIN, NULL);
            set(KEY, "plan", "pro");
        }
    }
    is_writing = false;
    assert_null(g_thread_join(reader));
    for (uint64_t i = 0; i < COUNT; i++) {
        g_autofree char *key = g_strdup_printf("%d", (int)i);
        assert_int_equal(limit_of(key), quotas[i] ? quotas[i] : 10);
    }
    stop();
}

TEST(a_snapshot_carries_rows_of_any_spelling)
{
    start(PLAIN);
    set("a b%=\n\u00e9", "x y", "1=2 %41\n3");
    set(MASKED_KEY, "plan", "pro");
    void *snapshot;
    size_t size;
    assert_int_equal(ration_engine_hand_over(engine, &snapshot, &size, NULL), RATION_OK);
    stop();
    ration_policy *policy = parse(PLAIN);
    assert_int_equal(ration_engine_take_over(policy, NULL, snapshot, size, &engine, NULL),
                     RATION_OK);
    ration_policy_free(policy);
    free(snapshot);
    assert_found(NULL, "a b%=\n\u00e9 x y=1=2 %41\n3;" MASKED_KEY " plan=pro;");
    assert_int_equal(limit_of(KEY), 100);
    ration_engine_free(engine);
}

TEST(a_policy_that_reads_a_table_wrongly_is_told_how)
{
    const char *const cases[][2] = {
        {"a: {table: t}", "a table needs the attribute to look up"},
        {"a: {column: c}", "column goes with a table"},
        {"a: {table: t/u, by: k}", "is not the name of a table"},
        {"a: {table: t, lookup: {}, by: k}", "one source"},
        {"a: {table: t, by: a}", "lead back to it"},
        {"a: {table: t, by: k}, b: {table: t, by: host}", "treat both alike"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *yaml = g_strdup_printf("{attributes: {%s}, rules: []}", cases[i][0]);
        g_autofree char *errors = NULL;
        ration_policy *policy;
        assert_int_equal(ration_policy_parse(yaml, strlen(yaml), NULL, &policy, &errors),
                         RATION_ERROR_POLICY);
        assert_non_null(strstr(errors, cases[i][1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_holds_at_once_and_replaces_what_the_caller_sent),
        cmocka_unit_test(two_engines_on_one_policy_have_rows_of_their_own),
        cmocka_unit_test(a_row_that_is_wrong_is_refused_with_its_cause),
        cmocka_unit_test(many_changes_are_all_checked_first_and_the_last_for_a_row_holds),
        cmocka_unit_test(an_address_is_one_key_however_it_is_spelt),
        cmocka_unit_test(a_secret_key_is_masked_and_its_mask_serves_an_operator_but_no_request),
        cmocka_unit_test(rows_follow_the_policy_through_reloads),
        cmocka_unit_test(a_search_finds_part_of_a_key_or_value_in_any_case),
        cmocka_unit_test(paging_meets_each_row_once_while_the_table_grows),
        cmocka_unit_test(a_large_table_decides_alike_and_its_policy_may_be_held_through_reloads),
        cmocka_unit_test(random_changes_match_a_model_and_a_reader_never_misses_a_row),
        cmocka_unit_test(a_snapshot_carries_rows_of_any_spelling),
        cmocka_unit_test(a_policy_that_reads_a_table_wrongly_is_told_how),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
