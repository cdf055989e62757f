#include "server/resp/parser.h"
#include "support/test.h"

#include "util/text/append.h"

static resp_frame frame;
static bool authenticated = true;
static size_t most_held_size;

/* Notes each command as [word|word], and an error as !error. False once the input is broken. */
static bool feed(resp_parser *parser, ration_text piece, GString *seen)
{
    g_autofree char *copy = g_memdup2(piece.data, piece.size); /* so that ASan sees its end */
    for (piece.data = copy; piece.size;) {
        resp_outcome outcome = resp_parse(parser, &piece, authenticated, &frame);
        if (outcome == RESP_PARTIAL) {
            assert_int_equal(piece.size, 0);
            most_held_size = MAX(most_held_size, parser->held->allocated_len);
            break;
        }
        if (outcome == RESP_BROKEN) {
            g_string_append_printf(seen, "!%s", frame.error);
            return false;
        }
        g_string_append_c(seen, '[');
        for (size_t i = 0; i < frame.word_count; i++) {
            g_string_append(seen, i ? "|" : "");
            rn_append_escaped(seen, frame.words[i]);
        }
        g_string_append_c(seen, ']');
        resp_parser_clear(parser);
    }
    return true;
}

/* In a first piece, and then in pieces of `step` bytes. An unfinished command shows as "...". */
static char *read_all(ration_text input, size_t first_size, size_t step)
{
    resp_parser parser = {0};
    GString *seen = g_string_new(NULL);
    bool is_sound = true;
    for (size_t size = first_size; is_sound && input.size; size = MIN(step, input.size)) {
        is_sound = feed(&parser, (ration_text){input.data, size}, seen);
        input = rn_text_after(input, size);
    }
    if (is_sound && parser.held)
        g_string_append(seen, "...");
    resp_parser_clear(&parser);
    return g_string_free(seen, FALSE);
}

static void assert_split_reads(ration_text input, size_t first_size, size_t step,
                               const char *pattern)
{
    g_autofree char *seen = read_all(input, first_size, step);
    if (!g_pattern_match_simple(pattern, seen))
        fail_msg("split at %zu and then every %zu: %.200s is not %s", first_size, step, seen,
                 pattern);
}

static void assert_every_split_reads(ration_text input, const char *pattern)
{
    for (size_t first_size = 1; first_size <= input.size; first_size++) {
        for (size_t step = 1; step <= MAX(input.size - first_size, 1); step++)
            assert_split_reads(input, first_size, step, pattern);
    }
}

#define assert_reads(literal, pattern)                                                             \
    assert_every_split_reads((ration_text){literal, sizeof(literal) - 1}, pattern)

static void assert_repeated_reads(const char *start, const char *repeated, size_t count,
                                  const char *end, const char *pattern)
{
    g_autoptr(GString) input = g_string_new(start);
    while (count--)
        g_string_append(input, repeated);
    g_string_append(input, end);
    assert_split_reads(text_of_buffer(input), input->len, 1, pattern);
    assert_split_reads(text_of_buffer(input), 1, 1, pattern);
}

TEST(arrays_hold_any_bytes)
{
    assert_reads("*2\r\n$4\r\nECHO\r\n$6\r\na\r\n\0$*\r\n", "[ECHO|a\\r\\n\\x00$?]");
    assert_reads("*2\r\n$0\r\n\r\n$10\r\n0123456789\r\n*0\r\n", "[|0123456789][]");
}

TEST(arrays_and_lines_mix)
{
    assert_reads("PING\r\n*1\r\n$1\r\na\r\n\r\n b\t c \n*1\r\n$1\r", "[PING][a][][b|c]...");
}

TEST(lines_are_quoted_as_in_redis_cli)
{
    assert_reads("a \"b c\" 'd e' \"\" f\"g h\"\n", "[a|b c|d e||fg h]");
    assert_reads("\"\\x41\\xZ\\n\\t\\\"\\\\'\"\n", "[AxZ\\n\\t\\\"\\\\']");
    assert_reads("'\\n\\'\"' \\n\n", "[\\\\n'\\\"|\\\\n]");
    assert_reads("a \"b\nPING\n", "!a quote must be closed*");
    assert_reads("a \"b\\\n", "!a quote must be closed*");
    assert_reads("a 'b'c\n", "!a quote must be closed*");
}

TEST(malformed_arrays_are_refused_at_the_first_wrong_byte)
{
    assert_reads("PING\n*x", "[PING]!a length must be digits*");
    assert_reads("*-", "!a length must be digits*");
    assert_reads("*\r", "!a length must be digits*");
    assert_reads("*1\n", "!a length must be digits*");
    assert_reads("*1\rx", "!a length must be digits*");
    assert_reads("*0000000000000000000", "!a length must be digits*");
    assert_reads("*1\r\n$-", "!a length must be digits*");
    assert_reads("*1\r\n*", "!each item*");
    assert_reads("*1\r\n$1\r\nab", "!a bulk string must have*");
    assert_reads("*1\r\n$1\r\na\rb", "!a bulk string must have*");
}

TEST(other_protocols_are_refused_at_their_first_line)
{
    assert_reads("POST / HTTP/1.1\r\n\r\nDEL a\r\n", "!*send HTTP to*");
    assert_reads("DEL /a HTTP/1.0\r\n", "!*send HTTP to*");
    assert_reads("\r\nPRI * HTTP/2.0\r\n", "[]!*send HTTP to*");
    assert_reads("GET /\r\nDEL a\r\n", "!*send HTTP to*");
    assert_reads("host: a\r\n", "!*send HTTP to*");
    assert_reads("\x16\x03\x01", "!*TLS*");
    assert_reads("DEL /a HTTP\nECHO \"HTTP/1.1\"\n", "[DEL|/a|HTTP][ECHO|HTTP/1.1]");
}

TEST(announced_lengths_are_not_allocated)
{
    most_held_size = 0;
    assert_reads("*1001\r\n$8192\r\na", "...");
    assert_in_range(most_held_size, 1, 256);
    assert_reads("*1002", "!*1000 arguments");
    assert_reads("*1\r\n$8193", "!*8 KiB");
    assert_reads("*18446744073709551617\r\n", "!*1000 arguments");
    assert_reads("*1\r\n$18446744073709551617\r\n", "!*8 KiB");
}

TEST(limits_have_exact_edges)
{
    assert_repeated_reads("*1001\r\n", "$1\r\na\r\n", 1001, "", "[a|*|a]");
    assert_repeated_reads("", "a ", 1001, "\n", "[a|*|a]");
    assert_repeated_reads("", "a ", 1002, "\n", "!*1000 arguments");
    assert_repeated_reads("", "a", 8192, "\n", "[a*a]");
    assert_repeated_reads("", "a", 8193, "\n", "!*8 KiB");
    assert_repeated_reads("a", " ", 65534, "\n", "[a]");
    assert_repeated_reads("a", " ", 65535, "", "!*64 KiB");

    g_autofree char *filler = g_strnfill(8192, 'a');
    g_autofree char *word = g_strdup_printf("$8192\r\n%s\r\n", filler);
    assert_repeated_reads("*128\r\n", word, 127, "$7034\r\n", "...");
    assert_repeated_reads("*128\r\n", word, 127, "$7035\r\n", "!*1 MiB");
}

TEST(limits_are_tighter_before_auth)
{
    authenticated = false;
    assert_reads("*11\r\n", "...");
    assert_reads("*12", "!*10 arguments before AUTH");
    assert_repeated_reads("", "a ", 12, "\n", "!*10 arguments before AUTH");
    assert_repeated_reads("*2\r\n$8192\r\n", "a", 8192, "\r\n$8192\r\n", "!*16 KiB before AUTH");
    assert_repeated_reads("", " ", 16384, "", "!*16 KiB before AUTH");
    authenticated = true;
}

TEST(any_input_reads_the_same_however_it_is_split)
{
    static const char *const pieces[] = {"*1\r\n", "*2\r\n", "$1\r\na\r\n", "$2\r\n", "\r\n", "\n",
                                         "\r",     "*",      "$",           "1",      "a",    " ",
                                         "\"",     "'",      "\\",          "\\x4"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 3000; i++) {
        g_autoptr(GString) input = g_string_new(NULL);
        for (int j = 0; j < 8; j++)
            g_string_append(input, pieces[g_rand_int(random) % G_N_ELEMENTS(pieces)]);
        g_autofree char *whole = read_all(text_of_buffer(input), input->len, 1);
        for (size_t step = 1; step < 5; step++) {
            g_autofree char *split = read_all(text_of_buffer(input), step, step);
            assert_string_equal(split, whole);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arrays_hold_any_bytes),
        cmocka_unit_test(arrays_and_lines_mix),
        cmocka_unit_test(lines_are_quoted_as_in_redis_cli),
        cmocka_unit_test(malformed_arrays_are_refused_at_the_first_wrong_byte),
        cmocka_unit_test(other_protocols_are_refused_at_their_first_line),
        cmocka_unit_test(announced_lengths_are_not_allocated),
        cmocka_unit_test(limits_have_exact_edges),
        cmocka_unit_test(limits_are_tighter_before_auth),
        cmocka_unit_test(any_input_reads_the_same_however_it_is_split),
    };
    frame.unquoted = g_string_new(NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
