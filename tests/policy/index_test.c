#include "policy/fixtures.h"
#include "policy/index.h"

#define CHOICES 6

static const struct {
    const char *name;
    const char *patterns[CHOICES];
    const char *values[CHOICES];
} vocabulary[] = {
    {"a", {"x", "y", "z", "''", "'*'", "x*"}, {"x", "y", "z", "", "xy", "w"}},
    {"b", {"0", "1", "2", "3", "4", "5"}, {"0", "1", "2", "3", "4", "5"}},
    {"c", {"0", "1", "2", "0", "1", "2"}, {"0", "1", "2", "", "0", "1"}},
    {"plan", {"pro", "free", "pro", "free", "pro", "none"}, {"pro", "free", "", "", "", ""}},
    {"region", {"eu", "us", "eu", "us", "EU", "asia"}, {"eu", "US", "", "", "asia", "x"}},
    {"path",
     {"/a", "/b", "/a/*", "/A/b", "/", "/b/"},
     {"/a", "/B/", "/a/../b", "/a/b", "/b/..", ""}},
    {"ip",
     {"10.0.0.1", "10.0.0.2", "10.0.0.0/31", "'::1'", "unknown", "'::2'"},
     {"10.0.0.1:1", "::ffff:10.0.0.2", "[::1]", "::2", "unknown", ""}},
};

static void append_condition(GString *yaml, GRand *random, const char *field, int one_in)
{
    g_string_append_printf(yaml, ", %s: {", field);
    for (size_t i = 0; i < G_N_ELEMENTS(vocabulary); i++) {
        if (g_rand_int_range(random, 0, one_in) != 0)
            continue;
        g_string_append_printf(yaml, "%s: [", vocabulary[i].name);
        for (int left = g_rand_boolean(random) ? 1 : g_rand_int_range(random, 0, 6); left > 0;
             left--)
            g_string_append_printf(yaml, "%s, ",
                                   vocabulary[i].patterns[g_rand_int_range(random, 0, CHOICES)]);
        g_string_append(yaml, "], ");
    }
    g_string_append(yaml, "}");
}

static ration_policy *random_policy(GRand *random)
{
    g_autoptr(GString) yaml = g_string_new("attributes:\n"
                                           "  plan: {by: b, lookup: {1: pro, 2: pro, 3: free}}\n"
                                           "  region: {default: eu, fold: true}\n"
                                           "rules:\n");
    for (int i = g_rand_int_range(random, 1, 200); i > 0; i--) {
        g_string_append_printf(yaml, "- {name: r%d, limit: 1/s", i);
        append_condition(yaml, random, "match", 3);
        append_condition(yaml, random, "except", 8);
        g_string_append(yaml, "}\n");
    }
    return good_policy(yaml->str);
}

/* A request that names its rules has each of them tested in turn, with no index. */
static size_t compare_with_a_scan(const ration_policy *policy, GRand *random)
{
    g_autoptr(GString) attributes = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(vocabulary); i++) {
        if (g_rand_boolean(random))
            g_string_append_printf(attributes, "%s%s=%s", attributes->len ? " " : "",
                                   vocabulary[i].name,
                                   vocabulary[i].values[g_rand_int_range(random, 0, CHOICES)]);
    }
    g_autofree ration_text *names = g_new(ration_text, policy->rule_count);
    for (size_t i = 0; i < policy->rule_count; i++)
        names[i] = ration_text_of(policy->rules[i].name);
    rn_selection *indexed = rn_selection_new();
    rn_selection *scanned = rn_selection_new();
    assert_true(select_for(policy, (ration_request){0}, attributes->str, indexed));
    assert_true(select_for(policy,
                           (ration_request){.rules = names, .rule_count = policy->rule_count},
                           attributes->str, scanned));
    size_t count = scanned->count;
    assert_int_equal(indexed->count, count);
    for (size_t i = 0; i < count; i++) {
        assert_ptr_equal(indexed->items[i].rule, scanned->items[i].rule);
        assert_true(i == 0 || indexed->items[i - 1].rule < indexed->items[i].rule);
    }
    rn_selection_free(indexed);
    rn_selection_free(scanned);
    return count;
}

TEST(the_index_selects_what_a_scan_does)
{
    size_t selected = 0;
    for (guint32 seed = 1; seed <= 60; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        ration_policy *policy = random_policy(random);
        for (int i = 0; i < 100; i++)
            selected += compare_with_a_scan(policy, random);
        ration_policy_free(policy);
    }
    assert_true(selected > 10000);
}

static void assert_only_candidate(GString *yaml, const ration_attribute attributes[2],
                                  size_t expected)
{
    ration_policy *policy = good_policy(yaml->str);
    ration_request request = {.attributes = attributes, .attribute_count = 2};
    rn_values values = {0};
    rn_rule_set found = {0};
    rn_values_begin(&values, policy, &request);
    rn_index_find(policy->index, &values, &found);
    size_t index = SIZE_MAX;
    assert_true(rn_rule_set_take(&found, &index));
    assert_int_equal(index, expected);
    assert_false(rn_rule_set_take(&found, &index));
    rn_values_clear(&values);
    ration_policy_free(policy);
    g_string_free(yaml, TRUE);
}

TEST(among_the_most_rules_only_the_right_one_is_tested)
{
    GString *shared = g_string_new("rules:\n");
    GString *grid = g_string_new("rules:\n");
    GString *names = g_string_new("rules:\n");
    for (int i = 0; i < RATION_MAX_RULES; i++) {
        g_autofree char *rule = g_strdup_printf("- {name: r%d, limit: 1/s, match: ", i);
        g_string_append_printf(shared, "%s{method: GET, user: u%d}}\n", rule, i);
        g_string_append_printf(grid, "%s{a: %d, b: %d}}\n", rule, i / 100, i % 100);
        g_string_append_printf(names, "%s{method: GET, flag%d: x}}\n", rule, i);
    }
    assert_only_candidate(
        shared, (ration_attribute[]){{TEXT("method"), TEXT("GET")}, {TEXT("user"), TEXT("u9999")}},
        9999);
    assert_only_candidate(
        grid, (ration_attribute[]){{TEXT("a"), TEXT("40")}, {TEXT("b"), TEXT("96")}}, 4096);
    assert_only_candidate(
        names, (ration_attribute[]){{TEXT("method"), TEXT("GET")}, {TEXT("flag63"), TEXT("x")}},
        63);
}

/* The seed differs from run to run, so two values with one hash have to be searched for. */
static void find_colliding_values(char *values[2])
{
    g_hash_table_unref(rn_text_table_new(NULL));
    g_autoptr(GHashTable) numbers_by_hash = g_hash_table_new(NULL, NULL);
    for (guint number = 1;; number++) {
        g_autofree char *value = g_strdup_printf("u%u", number);
        gpointer hash = GUINT_TO_POINTER(rn_text_hash(ration_text_of(value)));
        guint earlier = GPOINTER_TO_UINT(g_hash_table_lookup(numbers_by_hash, hash));
        if (earlier) {
            values[0] = g_strdup_printf("u%u", earlier);
            values[1] = g_steal_pointer(&value);
            return;
        }
        g_hash_table_insert(numbers_by_hash, hash, GUINT_TO_POINTER(number));
    }
}

static void assert_selects(const ration_policy *policy, const char *user, const char *expected)
{
    g_autofree char *attributes = g_strconcat("user=", user, NULL);
    rn_selection *selection = rn_selection_new();
    assert_true(select_for(policy, (ration_request){0}, attributes, selection));
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < selection->count; i++)
        g_string_append(names, selection->items[i].rule->name);
    assert_string_equal(names->str, expected);
    rn_selection_free(selection);
}

TEST(values_with_one_hash_select_only_their_own_rules_and_each_once)
{
    static const struct {
        const char *users[3]; /* of the rules a, b and c, where X and Y collide */
        const char *selected[2];
    } cases[] = {
        {{"X", "ann", "bob"}, {"a", ""}},      {{"X", "Y", "bob"}, {"a", "b"}},
        {{"X", "X", "Y"}, {"ab", "c"}},        {{"X, Y", "ann", "bob"}, {"a", "a"}},
        {{"X, Y, X", "X", "Y"}, {"ab", "ac"}},
    };
    char *values[2];
    find_colliding_values(values);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) yaml = g_string_new("rules:\n");
        for (size_t rule = 0; rule < G_N_ELEMENTS(cases[i].users); rule++)
            g_string_append_printf(yaml, "- {name: %c, limit: 1/s, match: {user: [%s]}}\n",
                                   "abc"[rule], cases[i].users[rule]);
        g_string_replace(yaml, "X", values[0], 0);
        g_string_replace(yaml, "Y", values[1], 0);
        ration_policy *policy = good_policy(yaml->str);
        assert_selects(policy, values[0], cases[i].selected[0]);
        assert_selects(policy, values[1], cases[i].selected[1]);
        ration_policy_free(policy);
    }
    g_free(values[0]);
    g_free(values[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_index_selects_what_a_scan_does),
        cmocka_unit_test(among_the_most_rules_only_the_right_one_is_tested),
        cmocka_unit_test(values_with_one_hash_select_only_their_own_rules_and_each_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
