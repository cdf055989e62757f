/* Lookups from CSV files, and mistakes that must not quote a lookup's key. */
#include "policy/fixtures.h"

#define KEY "sk_live_4eC39HqLyj"

static char *policy_for(const char *csv, const char *options)
{
    g_autofree char *path = write_file("keys.CSV", csv, strlen(csv));
    return g_strdup_printf("attributes: {plan: {lookup: %s, by: api_key, default: none%s}}\n"
                           "rules: [{name: r, key: plan, limit: 1/s}]",
                           path, options);
}

static void assert_plan(const ration_policy *policy, const char *attributes, const char *expected)
{
    rn_selection *selection = rn_selection_new();
    assert_true(select_for(policy, (ration_request){0}, attributes, selection));
    g_autofree char *plan = g_strndup(selection->items[0].key.data, selection->items[0].key.size);
    assert_string_equal(plan, expected);
    rn_selection_free(selection);
}

TEST(a_lookup_reads_csv_as_spreadsheets_save_it)
{
    static const char *const cases[][2] = {
        {"\xef\xbb\xbfkey,plan\r\nk1, Pro \r\n\r\n,\r\nk2,\r\nk1,Pro", ""},
        {"Our customers;;\n\nKey;Name;PLAN\nk1;\"Smith; Ann\";Pro\nk2;Bo;\n", ""},
        {"token\ttier\nk1\tPro\n", ""},
        {"key,plan,Next plan\nk1,free,\xc2\xa0\"Pro\"\xc2\xa0\n", ", column: next_plan"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *yaml = policy_for(cases[i][0], cases[i][1]);
        ration_policy *policy = good_policy(yaml);
        assert_plan(policy, "api_key=k1", "Pro");
        assert_plan(policy, "api_key=k2", "none");
        assert_plan(policy, "api_key=key", "none");
        ration_policy_free(policy);
    }
}

TEST(a_mistake_in_csv_names_its_line_and_no_key)
{
    static const char *const cases[][3] = {
        {KEY ",pro\n", "", "keys.CSV:1: this looks like a row"},
        {"key,plan\n" KEY ",a\n" KEY ",b\n", "", "keys.CSV:3:1: as a value of"},
        {"key,plan\n" KEY "\n", "", "keys.CSV:2: the line has one cell"},
        {"key,plan\n\"" KEY ",a\n", "", "keys.CSV:2: a quote is never closed"},
        {"key,plan\n,a\n", "", "keys.CSV:2:1: the key is empty"},
        {"key,a,b\n" KEY ",1,2\n", "", "no column that the policy reads"},
        {"key,tier\n" KEY ",1\n", ", column: teir", "write it like api_key,teir"},
        {"", "", "there is no header"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *yaml = policy_for(cases[i][0], cases[i][1]);
        g_autofree char *mistakes = mistakes_in(yaml);
        assert_holds(mistakes, cases[i][2]);
        assert_null(strstr(mistakes, "sk_live"));
    }
}

static size_t count_if_quiet(const char *yaml)
{
    ration_policy *policy;
    g_autofree char *mistakes = NULL;
    ration_policy_parse(yaml, strlen(yaml), NULL, &policy, &mistakes);
    ration_policy_free(policy);
    if (mistakes && strstr(mistakes, "sk_live"))
        fail_msg("%s\n%s", yaml, mistakes);
    return mistakes != NULL;
}

TEST(no_slip_in_an_inline_lookup_quotes_its_key)
{
    static const char *const openings[] = {"lookup:\n      a: b", "lookup:", "lookups:", "#"};
    static const char *const entries[] = {
        KEY ": pro",         "Bearer " KEY ": pro", KEY ":pro", KEY ":",
        KEY " pro",          "*" KEY ": pro",       "- " KEY,   KEY ": [a]",
        "Bearer " KEY ": {}"};
    size_t refused_count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(openings) * G_N_ELEMENTS(entries); i++) {
        const char *opening = openings[i / G_N_ELEMENTS(entries)];
        const char *entry = entries[i % G_N_ELEMENTS(entries)];
        for (int indent = *opening == '#' ? 2 : 0; indent <= 8;
             indent += 1 + (*opening == '#') * 9) {
            for (int count = 1; count <= 300; count = count == 1 ? 2 : count * 150) {
                g_autoptr(GString) yaml = g_string_new(NULL);
                g_string_printf(yaml, "rules: []\nattributes:\n  plan:\n    by: k\n    %s\n",
                                opening);
                for (int j = 0; j < count; j++)
                    g_string_append_printf(yaml, "%*s%s\n", indent, "", entry);
                refused_count += count_if_quiet(yaml->str);
            }
        }
    }
    assert_true(refused_count > 600);
}

TEST(a_misspelt_field_is_still_named)
{
    g_autofree char *mistakes = mistakes_in("attributes: {p: {lookup: {a: b}, by: k, defualt: c}}\n"
                                            "rules: [{name: r, limit: 1/s, pace: 1}]");
    assert_holds(mistakes, "unknown field \"defualt\"; did you mean \"default\"?");
    assert_holds(mistakes, "unknown field \"pace\"");
}

TEST(a_mask_tells_secrets_apart_and_skips_the_scheme)
{
    rn_mask one = rn_mask_of(ration_text_of("Bearer " KEY)),
            other = rn_mask_of(ration_text_of(KEY "2"));
    assert_true(rn_text_is(one.start, "sk_l") && rn_text_is(other.start, "sk_l"));
    assert_string_not_equal(one.digest, other.digest);
    other = rn_mask_of(ration_text_of(KEY));
    assert_string_equal(one.digest, other.digest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lookup_reads_csv_as_spreadsheets_save_it),
        cmocka_unit_test(a_mistake_in_csv_names_its_line_and_no_key),
        cmocka_unit_test(no_slip_in_an_inline_lookup_quotes_its_key),
        cmocka_unit_test(a_misspelt_field_is_still_named),
        cmocka_unit_test(a_mask_tells_secrets_apart_and_skips_the_scheme),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
