#include "policy/fixtures.h"
#include "util/yaml/document.h"

#include <unistd.h>

static rn_document *good_document(ration_text yaml)
{
    rn_mistakes *mistakes = rn_mistakes_new();
    rn_document *document = rn_document_parse(yaml, "d.yaml", mistakes);
    if (rn_mistakes_count(mistakes) > 0)
        fail_msg("%s", rn_mistakes_text(mistakes));
    rn_mistakes_free(mistakes);
    return document;
}

static void assert_refused(ration_text yaml, const char *expected)
{
    rn_mistakes *mistakes = rn_mistakes_new();
    rn_document_free(rn_document_parse(yaml, "d.yaml", mistakes));
    g_autofree char *text = rn_mistakes_text(mistakes);
    assert_holds(text, expected);
    rn_mistakes_free(mistakes);
}

static void assert_load_refused(const char *path, const char *expected)
{
    rn_mistakes *mistakes = rn_mistakes_new();
    assert_null(rn_document_load(path, mistakes));
    g_autofree char *text = rn_mistakes_text(mistakes);
    assert_holds(text, expected);
    rn_mistakes_free(mistakes);
}

TEST(every_way_of_saving_reads_alike)
{
    static const char *const encodings[] = {"UTF-8", "UTF-16LE", "UTF-16BE"};
    static const char *const files[] = {"\uFEFFa: 1\nb: [x, \u00e9]\n",
                                        "\uFEFFa: 1\r\nb: [x, \u00e9]\r\n",
                                        "\uFEFFa: 1\rb: [x, \u00e9]\r---\r"};
    for (size_t i = 0; i < G_N_ELEMENTS(encodings) * G_N_ELEMENTS(files); i++) {
        size_t size;
        g_autofree char *bytes =
            g_convert(files[i / 3], -1, encodings[i % 3], "UTF-8", NULL, &size, NULL);
        rn_document *document = good_document((ration_text){bytes, size});
        const rn_node *root = rn_document_root(document);
        assert_string_equal(rn_node_get(root, "a")->text.data, "1");
        assert_int_equal(rn_node_get(root, "a")->place.column, 4);
        const rn_node *item = &rn_list_items(rn_node_get(root, "b"))[1];
        assert_string_equal(item->text.data, "\u00e9");
        assert_int_equal(item->place.line, 2);
        assert_int_equal(item->place.column, 8);
        rn_document_free(document);
    }
}

TEST(only_an_unquoted_null_is_null)
{
    rn_document *document = good_document(ration_text_of("- null\n- ~\n-\n- 'null'\n- ''\n- no\n"));
    const rn_node *root = rn_document_root(document);
    assert_int_equal(root->count, 6);
    for (size_t i = 0; i < root->count; i++)
        assert_int_equal(rn_node_is_null(&rn_list_items(root)[i]), i < 3);
    rn_document_free(document);
}

TEST(written_keys_win_over_merged_ones_and_earlier_merges_over_later)
{
    rn_document *document = good_document(ration_text_of("a: &a {x: 1, y: 1}\n"
                                                         "b: &b {y: 2, z: &two 2}\n"
                                                         "c: {<<: [*a, *b], x: 3, '<<': *two}\n"));
    const rn_node *merged = rn_node_get(rn_document_root(document), "c");
    assert_int_equal(merged->count, 4);
    assert_string_equal(rn_node_get(merged, "x")->text.data, "3");
    assert_string_equal(rn_node_get(merged, "y")->text.data, "1");
    assert_string_equal(rn_node_get(merged, "z")->text.data, "2");
    assert_string_equal(rn_node_get(merged, "<<")->text.data, "2");
    rn_document_free(document);
}

TEST(broken_yaml_is_refused_at_its_place)
{
    static const struct {
        ration_text yaml;
        const char *expected;
    } cases[] = {
        {TEXT(""), "d.yaml:1:1: the file is empty"},
        {TEXT("# nothing\n---\n"), "d.yaml:1:1: the file is empty"},
        {TEXT("a: 1\n---\nb: 2\n"), "d.yaml:3:1: a second YAML document"},
        {TEXT("a: 1\nb: 2\n'a': 3\n"), "d.yaml:3:1: \"a\" is repeated from line 1"},
        {TEXT("lookup: {s3cret: a, s3cret: b}"), "d.yaml:1:21: this key is repeated"},
        {TEXT("a: &x [*x]"), "d.yaml:1:8: the alias \"x\" is inside its own anchor"},
        {TEXT("a: &x {<<: *x}"), "d.yaml:1:12: the alias \"x\" is inside its own anchor"},
        {TEXT("a: *x"), "d.yaml:1:4: the alias \"x\" has no anchor"},
        {TEXT("a: *.example.org"), "put text that starts with * in quotes"},
        {TEXT("a: {<<: 1}"), "d.yaml:1:9: what << merges is a single value"},
        {TEXT("{<<: {}, <<: {}}"), "d.yaml:1:10: << is repeated"},
        {TEXT("a:\u00a01\nb: 2"), "no-break spaces"},
        {TEXT("```yaml\na: 1\n```\n"), "Markdown fence"},
        {TEXT("a: 1\n```\n"), "Markdown fence"},
        {TEXT("[a]: 1"), "d.yaml:1:1: a list or map stands where a name should"},
        {TEXT("a: !internal"), "d.yaml:1:4: YAML tags are not supported"},
        {TEXT("a:\n\tb: 1"), "d.yaml:2:1: not valid YAML"},
        {TEXT("a:\n\tb: 1"), "indent with spaces"},
        {TEXT("a: [1\nb: 2"), "close each [ and {"},
        {TEXT("a: 1\nb: \u00e9\xff\n"), "d.yaml:2:5: not readable as text"},
        {TEXT("a: 1\nb: \0"), "d.yaml:2:4: not readable as text"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(cases[i].yaml, cases[i].expected);
}

static char *nested(size_t depth, const char *inside)
{
    g_autofree char *opening = g_strnfill(depth, '[');
    g_autofree char *closing = g_strnfill(depth, ']');
    return g_strconcat(opening, inside, closing, NULL);
}

TEST(nesting_stops_at_32_levels_with_or_without_aliases)
{
    g_autofree char *deepest = nested(32, "x");
    rn_document_free(good_document(ration_text_of(deepest)));
    g_autofree char *deeper = nested(100000, "x");
    assert_refused(ration_text_of(deeper), "d.yaml:1:33: lists and maps are nested too deeply");
    g_autofree char *aliased = nested(31, "&a [x], [*a]");
    assert_refused(ration_text_of(aliased), "d.yaml:1:41: lists and maps are nested too deeply");
}

TEST(aliases_cannot_blow_up)
{
    g_autoptr(GString) yaml = g_string_new("- &a0 x\n");
    for (int i = 0; i < 30; i++)
        g_string_append_printf(yaml, "- &a%d [*a%d, *a%d, *a%d]\n", i + 1, i, i, i);
    assert_refused(ration_text_of(yaml->str), "stand for more than 64 MiB");
}

TEST(files_that_cannot_be_had_are_refused)
{
    g_autofree char *large = write_file("large.yaml", "", 0);
    assert_int_equal(truncate(large, RN_MAX_DOCUMENT_SIZE + 1), 0);
    assert_load_refused(large, "large.yaml:1:1: the file is too large; the most is 64 MiB");
    assert_load_refused("/dev/zero", "the file is too large");
    g_autofree char *zeros = g_malloc0(RN_MAX_DOCUMENT_SIZE + 1);
    assert_refused((ration_text){zeros, RN_MAX_DOCUMENT_SIZE + 1}, "the most is 64 MiB");
    assert_load_refused("no\nsuch.yaml", "no\\nsuch.yaml: cannot read the file: No such file");
    assert_load_refused(".", ".: cannot read the file: Is a directory");
}

TEST(a_pipe_is_read_and_names_files_from_the_working_directory)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], "a: b.yaml", 9), 9);
    close(ends[1]);
    g_autofree char *path = g_strdup_printf("/dev/fd/%d", ends[0]);
    rn_mistakes *mistakes = rn_mistakes_new();
    rn_document *document = rn_document_load(path, mistakes);
    assert_non_null(document);
    g_autofree char *named = rn_node_path(rn_node_get(rn_document_root(document), "a"));
    assert_string_equal(named, "b.yaml");
    rn_document_free(document);
    rn_mistakes_free(mistakes);
    close(ends[0]);
}

TEST(quoted_text_is_escaped_and_cut_short)
{
    assert_string_equal(rn_quote((ration_text)TEXT("a\"\\\n\0\x1b\xff\u00e9\u2028\xc3")).text,
                        "\"a\\\"\\\\\\n\\x00\\x1b\\xff\u00e9\\u2028\\xc3\"");
    g_autofree char *many = g_strnfill(1000, 'x');
    g_autofree char *expected = g_strdup_printf("\"%.64s...\"", many);
    assert_string_equal(rn_quote(ration_text_of(many)).text, expected);
}

TEST(endless_mistakes_are_counted)
{
    g_autoptr(GString) yaml = g_string_new(NULL);
    for (int i = 0; i < RN_MAX_MISTAKES + 6; i++)
        g_string_append(yaml, "a: 1\n");
    assert_refused(ration_text_of(yaml->str), "1001:1: \"a\" is repeated from line 1; keep one of "
                                              "them\nand 5 more");
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the document */
static void describe(const rn_node *node, GString *out)
{
    g_string_append_printf(out, "(%s:%u:%u %d ", node->place.file, node->place.line,
                           node->place.column, node->kind);
    rn_walk walk = rn_node_walk(node);
    if (node->kind == RN_NODE_SCALAR)
        g_string_append_printf(out, "%d %s", node->plain, node->text.data);
    for (rn_node child; node->kind != RN_NODE_SCALAR && rn_walk_next(&walk, &child);)
        describe(&child, out);
    g_string_append_c(out, ')');
}

static void describe_item(void *out, const rn_node *item, size_t index G_GNUC_UNUSED)
{
    describe(item, out);
}

static char *describe_list_named(const char *name)
{
    g_autoptr(GString) many = g_string_new(NULL);
    for (int i = 0; i < 300; i++)
        g_string_append_printf(many, "u%d, ", i);
    g_autofree char *yaml =
        g_strdup_printf("base: &base {limit: 1/s, match: {a: [x, 'y']}}\n"
                        "%s: &all\n"
                        "- {<<: *base, burst: &two 2, cost: []}\n"
                        "- match: &inner {user: [%s]}\n"
                        "  %s: [{}, [~]]\n"
                        "- [%s{after: many}]\n"
                        "- &whole {cost: *two}\n"
                        "- &word word\n"
                        "- other\n"
                        "- *whole\n"
                        "- {match: *inner}\n"
                        "later: [*two, *inner, *whole, *word, *all, {%s: []}, {%s: [*all]}]\n",
                        name, many->str, name, many->str, name, name);
    rn_document *document = good_document(ration_text_of(yaml));
    GString *out = g_string_new(NULL);
    rn_list_each(rn_node_get(rn_document_root(document), name), describe_item, out);
    describe(rn_document_root(document), out);
    g_string_replace(out, name, "", 0);
    rn_document_free(document);
    return g_string_free(out, FALSE);
}

TEST(tiers_are_packed_and_read_as_any_other_list)
{
    g_autofree char *packed = describe_list_named("tiers");
    g_autofree char *ordinary = describe_list_named("items");
    assert_string_equal(packed, ordinary);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_saving_reads_alike),
        cmocka_unit_test(only_an_unquoted_null_is_null),
        cmocka_unit_test(written_keys_win_over_merged_ones_and_earlier_merges_over_later),
        cmocka_unit_test(broken_yaml_is_refused_at_its_place),
        cmocka_unit_test(nesting_stops_at_32_levels_with_or_without_aliases),
        cmocka_unit_test(aliases_cannot_blow_up),
        cmocka_unit_test(files_that_cannot_be_had_are_refused),
        cmocka_unit_test(a_pipe_is_read_and_names_files_from_the_working_directory),
        cmocka_unit_test(quoted_text_is_escaped_and_cut_short),
        cmocka_unit_test(endless_mistakes_are_counted),
        cmocka_unit_test(tiers_are_packed_and_read_as_any_other_list),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
