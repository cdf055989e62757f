#include "tools/replay/log/csv_rows.h"

/* The reader would stop at a NUL, and count a CR as a line. */
static void append_line(GString *piece, ration_text line)
{
    size_t start = piece->len;
    g_string_append_len(piece, line.data, (gssize)line.size);
    for (char *at = piece->str + start; at < piece->str + piece->len; at++) {
        if (*at == '\0' || *at == '\r')
            *at = ' ';
    }
    g_string_append_c(piece, '\n');
}

static void start_reader(csv_rows *rows)
{
    rn_csv_reader_clear(&rows->reader);
    rn_csv_reader_init(&rows->reader, rows->piece->str);
    rn_csv_next(&rows->reader);
}

csv_rows *csv_rows_new(const lines *in)
{
    csv_rows *rows = g_new0(csv_rows, 1);
    rows->piece = g_string_new(NULL);
    append_line(rows->piece, lines_untrimmed(in));
    rows->headings_size = rows->piece->len;
    rows->first_number = in->number + 1;
    start_reader(rows);
    return rows;
}

void csv_rows_free(csv_rows *rows)
{
    if (!rows)
        return;
    rn_csv_reader_clear(&rows->reader);
    g_string_free(rows->piece, TRUE);
    g_free(rows);
}

/* Where the line of that number starts, or the piece ends. */
static size_t offset_of(const csv_rows *rows, uint64_t number)
{
    const char *at = rows->piece->str + rows->headings_size;
    for (uint64_t i = rows->first_number; i < number && *at; i++)
        at = strchr(at, '\n') + 1;
    return (size_t)(at - rows->piece->str);
}

/* Drops the lines before that number, and adds new ones. False if there are none at all. */
static bool move_piece(csv_rows *rows, lines *in, uint64_t number)
{
    g_string_erase(rows->piece, (gssize)rows->headings_size,
                   (gssize)(offset_of(rows, number) - rows->headings_size));
    rows->first_number = number;
    ration_text line;
    while (rows->piece->len - rows->headings_size < LINES_MAX_SIZE && !rows->holds_too_long &&
           lines_next(in, &line)) {
        rows->holds_too_long = in->is_too_long;
        if (!in->is_too_long)
            append_line(rows->piece, lines_untrimmed(in));
    }
    start_reader(rows);
    return rows->piece->len > rows->headings_size;
}

static uint64_t reader_line_number(const csv_rows *rows)
{
    return rows->first_number + MAX(rows->reader.line, 2) - 2;
}

/* A quote that is open at the end of a piece may close in the next. One that is still open when its
 * row starts a piece is a mistake, and costs only its own line. */
bool csv_rows_next(csv_rows *rows, lines *in)
{
    bool has_rows = true;
    if (!rows->cells && rows->line_number)
        has_rows = move_piece(rows, in, rows->line_number + 1);
    rows->cells = NULL;
    while (has_rows && !rn_csv_next(&rows->reader)) {
        rows->line_number = reader_line_number(rows);
        rows->is_too_long = false;
        if (rows->reader.problem && rows->line_number == rows->first_number)
            return true;
        has_rows = move_piece(rows, in,
                              rows->reader.problem ? rows->line_number
                                                   : in->number + !rows->holds_too_long);
    }
    rows->is_too_long = !has_rows && rows->holds_too_long;
    if (!has_rows) {
        rows->holds_too_long = false;
        rows->line_number = in->number;
        return rows->is_too_long;
    }
    rows->cells = rows->reader.cells;
    rows->line_number = reader_line_number(rows);
    return true;
}

ration_text csv_rows_text(const csv_rows *rows)
{
    size_t start = offset_of(rows, rows->line_number);
    return rn_text_before((ration_text){rows->piece->str + start, rows->piece->len - start}, '\n');
}
