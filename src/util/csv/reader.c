#include "util/csv/reader.h"

#include "util/csv/writer.h"

#define UTF8_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define SAMPLED_RECORDS 50

static bool starts_with(ration_text text, const char *start)
{
    return text.size >= strlen(start) && memcmp(text.data, start, strlen(start)) == 0;
}

static bool ends_line(const char *at)
{
    return *at == '\n' || (*at == '\r' && at[1] != '\n');
}

char *csv_decode(ration_text bytes, const char **problem, unsigned *line)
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

static size_t space_at(const char *at, char separator)
{
    if (*at == ' ' || (*at == '\t' && separator != '\t'))
        return 1;
    return at[0] == NO_BREAK_SPACE[0] && at[1] == NO_BREAK_SPACE[1] ? 2 : 0;
}

static void skip_space(csv_reader *reader)
{
    for (size_t size; (size = space_at(reader->next, reader->separator));)
        reader->next += size;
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

static void read_quoted(csv_reader *reader)
{
    const char *at = reader->next + 1;
    for (; *at && (*at != '"' || at[1] == '"'); at += *at == '"' ? 2 : 1) {
        g_string_append_c(reader->room, *at);
        reader->next_line += ends_line(at);
    }
    reader->next = *at ? at + 1 : at;
    skip_space(reader);
    if (!*at)
        reader->problem = "a quote is never closed; close it, and write a quote in a cell as \"\"";
    else if (*reader->next != reader->separator && !strchr("\r\n", *reader->next))
        reader->problem = "text follows a closing quote; write a quote in a cell as \"\"";
}

/* Adds the cell to the room, and its size to the cells. */
static void read_cell(csv_reader *reader)
{
    size_t start = reader->room->len;
    skip_space(reader);
    if (*reader->next == '"') {
        read_quoted(reader);
    } else {
        size_t size = strcspn(reader->next, (char[]){reader->separator, '\r', '\n', '\0'});
        g_string_append_len(reader->room, reader->next, (gssize)size);
        reader->next += size;
    }
    ration_text cell = {NULL, reader->room->len - start};
    g_string_append_c(reader->room, '\0');
    g_array_append_val(reader->cells, cell);
}

/* Now that the room has stopped moving. False if all are blank. */
static bool place_cells(csv_reader *reader)
{
    bool has_text = false;
    char *at = reader->room->str;
    for (guint i = 0; i < reader->cells->len; i++) {
        ration_text *cell = &g_array_index(reader->cells, ration_text, i);
        size_t whole_size = cell->size;
        *cell = trim((ration_text){at, whole_size});
        if (starts_with(*cell, "'") && csv_needs_guard(*cell))
            *cell = rn_text_after(*cell, 1);
        at[cell->data - at + (ptrdiff_t)cell->size] = '\0';
        at += whole_size + 1;
        has_text |= cell->size > 0;
    }
    return has_text;
}

bool csv_reader_next(csv_reader *reader)
{
    while (*reader->next && !reader->problem) {
        reader->line = reader->next_line;
        g_array_set_size(reader->cells, 0);
        g_string_truncate(reader->room, 0);
        for (read_cell(reader); !reader->problem && *reader->next == reader->separator;) {
            reader->next++;
            read_cell(reader);
        }
        reader->next += reader->next[0] == '\r';
        reader->next += reader->next[0] == '\n';
        reader->next_line++;
        if (place_cells(reader) && !reader->problem)
            return true;
    }
    return false;
}

static void start(csv_reader *reader, const char *text, char separator)
{
    *reader = (csv_reader){.cells = g_array_new(FALSE, FALSE, sizeof(ration_text)),
                           .separator = separator,
                           .next = text,
                           .next_line = 1,
                           .room = g_string_new(NULL)};
}

/* Greater if the separator splits more of the first records, and then if into more cells. */
static uint64_t fitness(const char *text, char separator)
{
    g_auto(csv_reader) reader;
    start(&reader, text, separator);
    uint64_t split_count = 0, cell_count = 0;
    for (size_t i = 0; i < SAMPLED_RECORDS && csv_reader_next(&reader); i++) {
        split_count += reader.cells->len > 1;
        cell_count += reader.cells->len - 1;
    }
    return split_count << 32 | cell_count;
}

void csv_reader_init(csv_reader *reader, const char *text)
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

void csv_reader_clear(csv_reader *reader)
{
    if (reader->cells) {
        g_array_unref(reader->cells);
        g_string_free(reader->room, TRUE);
    }
    *reader = (csv_reader){0};
}
