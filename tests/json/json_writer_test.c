#include "server/request/json_output.h"
#include "support/random.h"
#include "support/test.h"

#include <inttypes.h>

/* The buffer is new, and so must grow at different places. */
static void assert_number(uint64_t number, int indent)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_printf(out, "%*s", indent, "");
    text_append_number(out, number);
    text_append_seconds(g_string_append_c(out, ' '), (int64_t)(number / 2));

    char expected[256];
    int size = g_snprintf(expected, sizeof expected, "%*s%" PRIu64 " %" PRIu64 ".%06" PRIu64,
                          indent, "", number, number / 2 / 1000000, number / 2 % 1000000);
    while (expected[size - 1] == '0')
        size--;
    size -= expected[size - 1] == '.';
    expected[size] = '\0';
    assert_string_equal(out->str, expected);
    assert_int_equal(out->len, size);
}

TEST(numbers_and_seconds_are_as_printf_writes_them)
{
    for (uint64_t number = 0; number < 10000; number++) {
        assert_number(number, (int)(number % 140));
        assert_number(number * 10001, 0);
    }
    for (uint64_t power = 10; power; power = power > UINT64_MAX / 10 ? 0 : power * 10) {
        assert_number(power - 1, 0);
        assert_number(power, 0);
        assert_number(power * 2, 0);
    }
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++)
        assert_number(random_size(&seed, 1, UINT64_MAX), 0);
}

TEST(strings_are_as_jansson_writes_them)
{
    g_autoptr(GString) ours = g_string_new(NULL);
    g_autoptr(GString) theirs = g_string_new(NULL);
    static const char sample[] = "a\"\xc3\xa9\\\n\xf0\x9f\x98\x80/";
    for (size_t at = 0; at < strlen(sample); at++) {
        for (int byte = 0; byte < 256; byte++) {
            g_autofree char *text = g_strdup(sample);
            text[at] = (char)byte;
            text_append_json(g_string_assign(ours, "["), text);
            json_auto_t *value = json_of_text(text);
            json_dump_callback(value, text_append_piece, g_string_assign(theirs, "["),
                               JSON_ENCODE_ANY);
            assert_string_equal(ours->str, theirs->str);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_and_seconds_are_as_printf_writes_them),
        cmocka_unit_test(strings_are_as_jansson_writes_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
