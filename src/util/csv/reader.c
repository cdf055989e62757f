#include "util/csv/reader.h"

#include "util/csv/writer.h"

#include <csv.h>

#define UTF8_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define SAMPLED_RECORDS 50
#define STRICTLY (CSV_STRICT | CSV_STRICT_FINI)
#define GROWTH_STEP 65536 /* of libcsv's buffer for a cell */

static bool starts_with(ration_text text, const char *start)
{
    return text.size >= strlen(start) && memcmp(text.data, start, strlen(start)) == 0;
}

static bool ends_line(const char *at)
{
    return *at == '\n' || (*at == '\r' && at[1] != '\n');
}

char *rn_csv_decode(ration_text bytes, const char **problem, unsigned *line)
{
    *line = 0;
    if (starts_with(bytes, "PK\3\4") || starts_with(bytes, "\xd0\xcf\x11\xe0")) {
        *problem = "this is a workbook or an archive; save the sheet as CSV UTF-8";
        return NULL;
    }
    g_autofree char *converted = NULL;
    if (starts_with(bytes, "\xff\xfe") || starts_with(bytes, "\xfe\xff")) {
        bytes.data = converted =
            g_convert(bytes.data, (gssize)bytes.size, "UTF-8", "UTF-16", NULL, &bytes.size, NULL);
        *problem = "the file begins as UTF-16, but is damaged or cut short; save it again";
        if (!converted)
            return NULL;
    }
    if (starts_with(bytes, UTF8_MARK))
        bytes = rn_text_after(bytes, strlen(UTF8_MARK));
    const char *end;
    if (g_utf8_validate_len(bytes.data, bytes.size, &end))
        return g_strndup(bytes.data, bytes.size);
    *problem = "the text is not UTF-8; save the file as CSV UTF-8";
    for (*line = 1; bytes.data < end; bytes.data++)
        *line += ends_line(bytes.data);
    return NULL;
}

static ration_text trim(ration_text text)
{
    for (;;) {
        text = rn_text_trim(text);
        if (starts_with(text, NO_BREAK_SPACE))
            text = rn_text_after(text, 2);
        else if (text.size >= 2 && starts_with(rn_text_after(text, text.size - 2), NO_BREAK_SPACE))
            text.size -= 2;
        else
            return text;
    }
}

/* Adds the cell to the room, and its size to the cells. */
static void on_cell(void *bytes, size_t size, void *context)
{
    rn_csv_reader *reader = context;
    g_string_append_c(g_string_append_len(reader->room, bytes, (gssize)size), '\0');
    g_array_append_vals(reader->cells, &(ration_text){NULL, size}, 1);
}

static void on_record(int ending G_GNUC_UNUSED, void *context)
{
    ((rn_csv_reader *)context)->has_record = true;
}

/* Strictly, but for a quote in a cell that does not start with one, as in 5" disk. */
static void feed(rn_csv_reader *reader, ration_text text)
{
    struct csv_parser *parser = reader->parser;
    for (;;) {
        text = rn_text_after(text,
                             csv_parse(parser, text.data, text.size, on_cell, on_record, reader));
        if (!text.size || parser->quoted)
            break;
        csv_set_opts(parser, 0);
        text = rn_text_after(text, csv_parse(parser, text.data, 1, on_cell, on_record, reader));
        csv_set_opts(parser, STRICTLY);
    }
    if (text.size)
        reader->problem = "text follows a closing quote; write a quote in a cell as \"\"";
}

/* A no-break space beside a quote is a space like any other. */
static void feed_line(rn_csv_reader *reader)
{
    const char *start = reader->next, *end = start + strcspn(start, "\r\n"), *at = start;
    end += *end == '\r';
    end += *end == '\n';
    for (; (at = memmem(at, (size_t)(end - at), NO_BREAK_SPACE, 2)) && !reader->problem; at += 2) {
        if (at[2] != '"' && (at == start || at[-1] != '"'))
            continue;
        feed(reader, (ration_text){start, (size_t)(at - start)});
        feed(reader, ration_text_of(" "));
        start = at + 2;
    }
    feed(reader, (ration_text){start, (size_t)(end - start)});
    reader->next = end;
    reader->next_line++;
}

static void read_record(rn_csv_reader *reader)
{
    g_array_set_size(reader->cells, 0);
    g_string_truncate(reader->room, 0);
    reader->line = reader->next_line;
    reader->has_record = false;
    do
        feed_line(reader);
    while (*reader->next && !reader->has_record && !reader->problem && reader->parser->quoted);
    if (!reader->problem && csv_fini(reader->parser, on_cell, on_record, reader) != 0)
        reader->problem = "a quote is never closed; close it, and write a quote in a cell as \"\"";
    if (reader->problem) {
        csv_set_opts(reader->parser, 0);
        csv_fini(reader->parser, NULL, NULL, NULL);
        csv_set_opts(reader->parser, STRICTLY);
    }
}

/* Now that the room has stopped moving. False if all are blank. */
static bool place_cells(rn_csv_reader *reader)
{
    bool has_text = false;
    char *at = reader->room->str;
    for (guint i = 0; i < reader->cells->len; i++) {
        ration_text *cell = &g_array_index(reader->cells, ration_text, i);
        size_t whole_size = cell->size;
        *cell = trim((ration_text){at, whole_size});
        if (starts_with(*cell, "'") && rn_csv_needs_guard(*cell))
            *cell = rn_text_after(*cell, 1);
        at[cell->data - at + (ptrdiff_t)cell->size] = '\0';
        at += whole_size + 1;
        has_text |= cell->size > 0;
    }
    return has_text;
}

bool rn_csv_next(rn_csv_reader *reader)
{
    while (*reader->next && !reader->problem) {
        read_record(reader);
        if (place_cells(reader) && !reader->problem)
            return true;
    }
    return false;
}

static void start(rn_csv_reader *reader, const char *text, char separator)
{
    *reader = (rn_csv_reader){.cells = g_array_new(FALSE, FALSE, sizeof(ration_text)),
                              .parser = g_new(struct csv_parser, 1),
                              .next = text,
                              .next_line = 1,
                              .room = g_string_new(NULL)};
    csv_init(reader->parser, STRICTLY);
    csv_set_delim(reader->parser, (unsigned char)separator);
    csv_set_realloc_func(reader->parser, g_realloc);
    csv_set_blk_size(reader->parser, GROWTH_STEP);
}

/* Greater if the separator splits more of the first records, and then if into more cells. */
static uint64_t fitness(const char *text, char separator)
{
    g_auto(rn_csv_reader) reader;
    start(&reader, text, separator);
    uint64_t split_count = 0, cell_count = 0;
    for (size_t i = 0; i < SAMPLED_RECORDS && rn_csv_next(&reader); i++) {
        split_count += reader.cells->len > 1;
        cell_count += reader.cells->len - 1;
    }
    return split_count << 32 | cell_count;
}

void rn_csv_reader_init(rn_csv_reader *reader, const char *text)
{
    char best = ',';
    uint64_t best_fitness = 0;
    for (const char *separator = "\t;,"; *separator; separator++) {
        uint64_t found = fitness(text, *separator);
        if (found > best_fitness) {
            best = *separator;
            best_fitness = found;
        }
    }
    start(reader, text, best);
}

void rn_csv_reader_clear(rn_csv_reader *reader)
{
    if (reader->cells) {
        g_array_unref(reader->cells);
        g_string_free(reader->room, TRUE);
        csv_free(reader->parser);
        g_free(reader->parser);
    }
    *reader = (rn_csv_reader){0};
}
