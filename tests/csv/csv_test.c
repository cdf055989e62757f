#include "support/test.h"
#include "util/csv/reader.h"
#include "util/csv/writer.h"

/* Each record as "LINE:cell|cell ", and then any problem with its line. */
static void assert_read(const char *text, const char *expected)
{
    g_auto(rn_csv_reader) reader;
    rn_csv_reader_init(&reader, text);
    g_autoptr(GString) seen = g_string_new(NULL);
    while (rn_csv_next(&reader)) {
        g_string_append_printf(seen, "%u:", reader.line);
        for (guint i = 0; i < reader.cells->len; i++)
            g_string_append_printf(seen, "%s%s", i ? "|" : "", rn_csv_cell(&reader, i).data);
        g_string_append_c(seen, ' ');
    }
    if (reader.problem)
        g_string_append_printf(seen, "%u!%.12s", reader.line, reader.problem);
    assert_string_equal(seen->str, expected);
}

TEST(line_ends_and_blank_records_keep_the_line_numbers)
{
    assert_read("a,b\r\n\r\n,\r\nc,d\re,\n\n\n", "1:a|b 4:c|d 5:e| ");
    assert_read("a,\"two\r\nlines\"\nc,d", "1:a|two\r\nlines 3:c|d ");
    assert_read("", "");
}

TEST(the_separator_is_the_one_that_splits_the_records)
{
    assert_read("key;price\na;1,50\nb;2,25\n", "1:key|price 2:a|1,50 3:b|2,25 ");
    assert_read("key\tname\na\tSmith, Ann; Dr\n", "1:key|name 2:a|Smith, Ann; Dr ");
    assert_read("\"a;b\",\"c;d\"\n", "1:a;b|c;d ");
    assert_read("Plans, 2027\nkey;plan\na;pro\n", "1:Plans, 2027 2:key|plan 3:a|pro ");
}

TEST(quotes_and_the_space_around_cells_are_taken_off)
{
    assert_read(" a , \"b \"\"c\"\", d\" ,5\" disk,\xc2\xa0x\xc2\xa0\n",
                "1:a|b \"c\", d|5\" disk|x ");
}

TEST(a_broken_quote_is_a_problem_on_its_line)
{
    assert_read("a,b\nc,\"d\ne,f\n", "1:a|b 2!a quote is n");
    assert_read("a,b\nc,\"d\"e\n", "1:a|b 2!text follows");
}

static void assert_decoded(ration_text bytes, const char *expected, unsigned expected_line)
{
    const char *problem;
    unsigned line;
    g_autofree char *text = rn_csv_decode(bytes, &problem, &line);
    assert_true(text ? g_str_equal(text, expected) : strstr(problem, expected) != NULL);
    assert_int_equal(line, expected_line);
}

TEST(byte_order_marks_choose_the_encoding)
{
    assert_decoded(ration_text_of("\xef\xbb\xbfk,\xc3\xa9"), "k,\xc3\xa9", 0);
    assert_decoded((ration_text){"\xff\xfek\0,\0\xe9\0", 8}, "k,\xc3\xa9", 0);
    assert_decoded((ration_text){"\xfe\xff\0k\0,\0\xe9", 8}, "k,\xc3\xa9", 0);
    assert_decoded((ration_text){"\xff\xfek\0,", 5}, "cut short", 0);
    assert_decoded(ration_text_of("k,v\r\nx,y\r\nz,\xe9\r\n"), "not UTF-8", 3);
    assert_decoded((ration_text){"k\n\0", 3}, "not UTF-8", 2);
    assert_decoded(ration_text_of("PK\3\4"), "workbook", 0);
}

TEST(a_formula_is_written_as_text_and_read_back)
{
    const char *texts[] = {"=SUM(A1)", "+49", "-1.5", "-1+2", "@a,b", "'=x", "'t", "a\"b", "x;=1"};
    ration_text cells[G_N_ELEMENTS(texts)];
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        cells[i] = ration_text_of(texts[i]);
    g_autoptr(GString) out = g_string_new(NULL);
    rn_csv_append_record(out, cells, G_N_ELEMENTS(cells));
    assert_string_equal(out->str,
                        "'=SUM(A1),'+49,-1.5,'-1+2,\"'@a,b\",''=x,'t,\"a\"\"b\",\"x;=1\"\r\n");
    assert_read(out->str, "1:=SUM(A1)|+49|-1.5|-1+2|@a,b|'=x|'t|a\"b|x;=1 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(line_ends_and_blank_records_keep_the_line_numbers),
        cmocka_unit_test(the_separator_is_the_one_that_splits_the_records),
        cmocka_unit_test(quotes_and_the_space_around_cells_are_taken_off),
        cmocka_unit_test(a_broken_quote_is_a_problem_on_its_line),
        cmocka_unit_test(byte_order_marks_choose_the_encoding),
        cmocka_unit_test(a_formula_is_written_as_text_and_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
