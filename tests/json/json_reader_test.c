#include "support/random.h"
#include "support/test.h"
#include "json/agreement.h"

static rn_json_reader reader;
static const rn_json_rules strict = {.max_depth = 3, .max_containers = 5, .max_top_count = 3};

static void assert_agrees(const char *data, size_t size)
{
    if (!agrees_with_jansson(&reader, (ration_text){data, size}))
        fail_msg("jansson reads %s otherwise", rn_quote((ration_text){data, size}).text);
}

static const rn_json *read_text(const char *text)
{
    return rn_json_read(&reader, ration_text_of(text), &strict);
}

static const char *const samples[] = {
    "{\"attributes\":{\"key\":\"ann\",\"n\":-12,\"x\":null},\"cost\":2.50,\"rules\":[\"a\",\"b\"]}",
    " [ true , false , null , { } , [ ] , \"\" ]\r\n\t",
    "{\"a\":1,\"b\":[2],\"\\u0061\":{\"c\":[3],\"c\":4},\"\":5,\"b\":[[6],7],\"\":{},\"a\":[8]}",
    "[\"\\\"\\\\\\/\\b\\f\\n\\r\\t\",\"a\\u0000b\",\"\\u00e9\\u20AC\\uffff\\ud83d\\uDE00 and on\"]",
    "{\"a\\u0001\":\"\\ud7ff\\ue000\\udbff\\udfff\\ud800\\udc00\"}",
    "[\"\xc2\x80\xdf\xbf \xe0\xa0\x80\xed\x9f\xbf\xef\xbf\xbf\"]",
    "\"\xf0\x90\x80\x80\xf4\x8f\xbf\xbf\"",
    "[0,-0,-0.0,10,1e5,1E+5,1.25e-7,1e-999,1.7976931348623157e308]",
    "[9223372036854775807,-9223372036854775808,922337203685477580,9223372036854775808.0]",
    "\"a string that spans several words\x7f\"",
    "-1.5",
};

TEST(values_are_found_by_name_and_in_order)
{
    const rn_json *root = read_text("{\"a\": [1.5, \"x\\ny\"], \"b\": {\"c\": -0}}");
    const rn_json *first = rn_json_items(rn_json_get(root, "a"));
    assert_true(rn_json_number(first) == 1.5);
    assert_string_equal(rn_json_string(rn_json_next(first)), "x\ny");
    assert_null(rn_json_next(rn_json_next(first)));
    assert_true(rn_text_is(rn_json_get(rn_json_get(root, "b"), "c")->text, "0"));
    assert_null(rn_json_get(root, "c"));
    assert_null(rn_json_get(rn_json_get(root, "a"), ""));
    assert_null(rn_json_items(root));
    assert_null(rn_json_string(first));
}

TEST(the_rules_bound_depth_containers_and_the_top)
{
    assert_non_null(read_text("[[{\"a\":1}],[[]]]"));
    assert_null(read_text("[[{\"a\":[]}]]"));
    assert_null(read_text("[[{}],[[]],{}]"));
    assert_non_null(read_text("[1,2,[3,4,5,6]]"));
    assert_null(read_text("[1,2,3,4]"));
}

TEST(every_cut_and_every_change_of_a_byte_reads_as_in_jansson)
{
    static const rn_json_rules loose = {8, 100, 100, true};
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        assert_non_null(rn_json_read(&reader, ration_text_of(samples[i]), &loose));
        g_autofree char *text = g_strdup(samples[i]);
        for (size_t at = 0, size = strlen(text); at < size; at++) {
            assert_agrees(text, at);
            for (int byte = 0; byte < 256; byte++) {
                text[at] = (char)byte;
                assert_agrees(text, size);
            }
            text[at] = samples[i][at];
        }
    }
}

TEST(spliced_samples_read_as_in_jansson)
{
    uint64_t seed = 1;
    g_autoptr(GString) text = g_string_new(NULL);
    for (int round = 0; round < 20000; round++) {
        g_string_assign(text, samples[random_up_to(&seed, G_N_ELEMENTS(samples) - 1)]);
        const char *other = samples[random_up_to(&seed, G_N_ELEMENTS(samples) - 1)];
        other += random_up_to(&seed, strlen(other));
        size_t at = random_up_to(&seed, text->len), most = random_up_to(&seed, 12);
        g_string_erase(text, (gssize)at, (gssize)random_up_to(&seed, MIN(text->len - at, 6)));
        g_string_insert_len(text, (gssize)at, other, (gssize)strnlen(other, most));
        assert_agrees(text->str, text->len);
    }
}

TEST(wide_objects_and_long_numbers_read_as_in_jansson)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int count = 1; count < 320; count++) {
        for (int names = MAX(count - 1, 1); names <= count; names++) {
            g_string_assign(text, "{");
            for (int i = 0; i < count; i++)
                g_string_append_printf(text, "\"n%d\":[%d],", i % names, i);
            text->str[text->len - 1] = '}';
            assert_agrees(text->str, text->len);
        }
        g_string_printf(text, "2%0*d.5", count, 0);
        assert_agrees(text->str, text->len);
        assert_agrees(text->str, text->len - 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_found_by_name_and_in_order),
        cmocka_unit_test(the_rules_bound_depth_containers_and_the_top),
        cmocka_unit_test(every_cut_and_every_change_of_a_byte_reads_as_in_jansson),
        cmocka_unit_test(spliced_samples_read_as_in_jansson),
        cmocka_unit_test(wide_objects_and_long_numbers_read_as_in_jansson),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rn_json_reader_clear(&reader);
    return failures;
}
