/* Reading a config folder. */
#include "envoy/fixture.h"

#include <unistd.h>

/* The mistakes of the folder, without its path, or "" if it loads. It removes the folder. */
static char *mistakes_in(char *folder)
{
    g_autofree char *errors = NULL;
    envoy_config *config = envoy_config_load(folder, NULL, &errors);
    assert_true(!config != !errors);
    g_clear_pointer(&config, envoy_config_release);
    GString *text = g_string_new(errors);
    g_string_replace(text, folder, "", 0);
    folder_remove(folder);
    return g_string_free(text, FALSE);
}

static void expect_mistake(const char *text, const char *start)
{
    char *folder = folder_new();
    folder_write(folder, "f", text);
    g_autofree char *found = mistakes_in(folder);
    g_autofree char *expected = g_strconcat("/f:", start, NULL);
    if (!g_str_has_prefix(found, expected) || strchr(found, '\n')[1])
        fail_msg("for %s\nexpected only %s\ngot %s", text, expected, found);
}

TEST(each_mistake_is_named_at_its_place)
{
    expect_mistake("descriptors: []", "1:1: the file has no domain");
    expect_mistake("domain: ''", "1:1: the file has no domain");
    expect_mistake("domain: d\nlimits: []", "2:1: unknown field \"limits\"");
    expect_mistake("domain: d\ndescriptors: {}", "2:14: descriptors is a map");
    expect_mistake("[]", "1:1: the file is a list");
    expect_mistake("", "1:1: the file is empty");

    static const char *const descriptors[][2] = {
        {"{value: v}", "3:3: the descriptor has no key"},
        {"{key: ''}", "3:3: the descriptor has no key"},
        {"{key: k}\n- {key: k, value: ''}", "4:3: the descriptor k is repeated"},
        {"{key: k, descriptors: [{key: a, value: b}, {key: a, value: b}]}",
         "3:46: the descriptor k, a=b is repeated"},
        {"{key: k, shadow: true}", "3:12: unknown field \"shadow\""},
        {"{key: k, quota_mode: maybe}", "3:24: quota_mode is \"maybe\""},
        {"{key: k, metadata: x}", "3:22: metadata is a single value"},
        {"{key: k, value: v, share_threshold: true}", "3:22: share_threshold needs a value with"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(descriptors); i++) {
        g_autofree char *text = g_strconcat("domain: d\ndescriptors:\n- ", descriptors[i][0], NULL);
        expect_mistake(text, descriptors[i][1]);
    }
}

TEST(each_mistake_in_a_rate_limit_is_named_at_its_place)
{
    static const char *const limits[][2] = {
        {"{requests_per_unit: 1}", "5:4: the rate_limit has no unit"},
        {"{unit: minutes}", "5:11: unknown unit \"minutes\""},
        {"{unit: day, requests_per_unit: \"1\\0x\"}", "5:35: requests_per_unit is \"1"},
        {"{unit: unknown}", "5:11: unknown unit"},
        {"{unit: day, unlimited: true}", "5:5: an unlimited rate_limit takes no unit"},
        {"{unit: day, requests_per_unit: -1}", "5:35: requests_per_unit is \"-1\""},
        {"{unit: day, requests_per_unit: 1.5}", "5:35: requests_per_unit is"},
        {"{unit: day, requests_per_unit: 1.25e+01}", "5:35: requests_per_unit is"},
        {"{unit: day, requests_per_unit: 1e+10}", "5:35: requests_per_unit is"},
        {"{unit: day, requests_per_unit: 1e999}", "5:35: requests_per_unit is"},
        {"{unit: day, requests_per_unit: 1e}", "5:35: requests_per_unit is"},
        {"{unit: day, requests_per_unit: 4294967296}", "5:35: requests_per_unit is"},
        {"{unit: day, replaces: [{name: ''}]}", "5:27: an item of replaces has no name"},
        {"{unit: day, replaces: [a]}", "5:27: an item of replaces is a single value"},
        {"{unit: day, name: a, replaces: [{name: a}]}", "5:43: the rate_limit \"a\" replaces"},
        {"{unit: day, algorithm: concurrency}", "5:27: unknown algorithm"},
        {"{unit: day, burst: 5}", "5:16: burst goes only with a bucket"},
        {"{unit: day, burst: 5, algorithm: token_bucket}", "5:16: a limit that is 0"},
        {"{unit: day, burst: 0, algorithm: token_bucket, requests_per_unit: 1}", "5:23: burst is"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        g_autofree char *text = g_strconcat("domain: d\ndescriptors:\n- key: k\n  rate_limit:\n   ",
                                            limits[i][0], NULL);
        expect_mistake(text, limits[i][1]);
    }
}

TEST(every_key_is_read_as_people_write_it)
{
    char *folder = folder_new();
    folder_write(folder, "a.yaml",
                 "\xEF\xBB\xBF---\r\nname: n\r\ndomain: d\r\ndescriptors:\r\n"
                 "- {key: 1, value: true, descriptors: ~, rate_limit: ~}\r\n"
                 "- key: k\r\n  value: v*\r\n  shadow_mode: yes\r\n  quota_mode: true\r\n"
                 "  share_threshold: true\r\n  detailed_metric: true\r\n"
                 "  value_to_metric: true\r\n  metadata: {any: [thing]}\r\n"
                 "  rate_limit: &limit {unit: Hour, requests_per_unit: 1_000, unlimited: false,\r\n"
                 "    name: 'a \"b\"', replaces: [{name: c}]}\r\n"
                 "- {key: k, rate_limit: {<<: *limit, requests_per_unit: 4294967295}}\r\n");
    char *errors;
    envoy_config *config = envoy_config_load(folder, NULL, &errors);
    assert_string_equal(errors ? errors : "", "");
    const GPtrArray *limits = envoy_config_domain(config, ration_text_of("d"))->limits;
    const envoy_limit *first = limits->pdata[0];
    assert_true(first->shadow && first->quota && first->count == 1000);
    assert_string_equal(envoy_units[first->unit].name, "hour");
    assert_string_equal(first->label, "a__b_");
    assert_int_equal(((envoy_limit *)limits->pdata[1])->count, UINT32_MAX);
    envoy_config_release(config);
    folder_remove(folder);
}

static void link_in(const char *folder, const char *name, const char *target)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    assert_int_equal(symlink(target, path), 0);
}

TEST(a_mounted_config_map_is_read_once)
{
    char *folder = folder_new();
    folder_write(folder, "..2026_01_01/a.yaml", "domain: a");
    link_in(folder, "..data", "..2026_01_01");
    link_in(folder, "a.yaml", "..data/a.yaml");
    folder_write(folder, ".a.yaml.swp", "junk");
    folder_write(folder, "team/b", "domain: b");
    char *errors;
    envoy_config *config = envoy_config_load(folder, NULL, &errors);
    assert_null(errors);
    assert_int_equal(config->domains->len, 2);
    envoy_config_release(config);
    folder_remove(folder);
}

TEST(what_is_no_file_is_a_mistake)
{
    char *folder = folder_new();
    link_in(folder, "dangling", "nowhere");
    link_in(folder, "loop", ".");
    g_autofree char *found = mistakes_in(folder);
    assert_true(g_str_has_prefix(found, "/dangling: cannot read the file"));
    assert_non_null(strstr(found, "/loop: not a file, or a folder more than 4 deep"));

    g_autofree char *errors = NULL;
    assert_null(envoy_config_load("/dev/null", NULL, &errors));
    assert_true(g_str_has_prefix(errors, "/dev/null: cannot read the folder"));
}

TEST(a_folder_has_at_most_ten_thousand_limits)
{
    g_autoptr(GString) text = g_string_new("domain: d\ndescriptors:\n");
    for (int i = 0; i <= RATION_MAX_RULES; i++)
        g_string_append_printf(text, "- {key: k, value: %d, rate_limit: {unit: day}}\n", i);
    expect_mistake(text->str, "1:1: with this file the folder has more than 10000");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_mistake_is_named_at_its_place),
        cmocka_unit_test(each_mistake_in_a_rate_limit_is_named_at_its_place),
        cmocka_unit_test(every_key_is_read_as_people_write_it),
        cmocka_unit_test(a_mounted_config_map_is_read_once),
        cmocka_unit_test(what_is_no_file_is_a_mistake),
        cmocka_unit_test(a_folder_has_at_most_ten_thousand_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
