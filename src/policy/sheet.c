#include "policy/sheet.h"

#include "policy/columns.h"

#define MOST_TITLE_RECORDS 20
#define SAMPLED_ROWS 1000

char *rn_sheet_complain(const rn_sheet *sheet, unsigned line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return line ? g_strdup_printf("%s:%u: %s", sheet->name, line, cause)
                : g_strdup_printf("%s: %s", sheet->name, cause);
}

static char *decode(rn_sheet *sheet, ration_text bytes)
{
    const char *problem;
    unsigned line;
    sheet->text = rn_csv_decode(bytes, &problem, &line);
    return sheet->text ? NULL : rn_sheet_complain(sheet, line, "%s", problem);
}

char *rn_sheet_load(rn_sheet *sheet, const char *path)
{
    bool is_piped = strcmp(path, "-") == 0;
    sheet->name = is_piped ? g_strdup("standard input") : g_filename_display_name(path);
    g_autofree char *bytes = NULL;
    size_t size;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(is_piped ? "/dev/stdin" : path, &bytes, &size, &error))
        return rn_sheet_complain(sheet, 0, "cannot be read%s", strrchr(error->message, ':') ?: "");
    return decode(sheet, (ration_text){bytes, size});
}

char *rn_sheet_take(rn_sheet *sheet, const char *name, ration_text bytes)
{
    sheet->name = g_strdup(name);
    return decode(sheet, bytes);
}

static void go_to(rn_sheet *sheet, const char *at, unsigned line)
{
    sheet->reader.next = at;
    sheet->reader.next_line = line;
    sheet->reader.problem = NULL;
}

void rn_sheet_rewind(rn_sheet *sheet)
{
    go_to(sheet, sheet->rows, sheet->rows_line);
}

static size_t count_filled(const rn_csv_reader *reader)
{
    size_t count = 0;
    for (guint i = 0; i < reader->cells->len; i++)
        count += rn_csv_cell(reader, i).size > 0;
    return count;
}

static bool is_among(const char *const *columns, ration_text name)
{
    while (*columns && !rn_is_same_column(ration_text_of(*columns), name))
        columns++;
    return *columns != NULL;
}

static bool names_any(const rn_csv_reader *reader, const char *const *columns)
{
    bool names = false;
    for (guint i = 0; i < reader->cells->len; i++)
        names |= is_among(columns, rn_csv_cell(reader, i));
    return names && reader->cells->len > 1;
}

/* Leaves in the reader the first record that names a column of the policy's, or else the first
 * with two texts. What lies above it is a title. */
static char *find_header(rn_sheet *sheet, const ration_table *table)
{
    rn_csv_reader *reader = &sheet->reader;
    unsigned first_line = 0, header_line = 0;
    for (size_t i = 0; i < MOST_TITLE_RECORDS && rn_csv_next(reader); i++) {
        bool is_sure = names_any(reader, table->columns);
        first_line = first_line ? first_line : reader->line;
        if (is_sure || (!header_line && count_filled(reader) > 1))
            header_line = reader->line;
        if (is_sure)
            break;
    }
    if (!header_line && reader->problem)
        return rn_sheet_complain(sheet, reader->line, "%s", reader->problem);
    if (!header_line)
        return rn_sheet_complain(
            sheet, first_line,
            "there is no header with a key and a column; begin with a line like "
            "%s,%s",
            table->by ? table->by : "account", table->by ? table->columns[0] : "plan");
    if (header_line > first_line)
        g_ptr_array_add(
            sheet->notes,
            rn_sheet_complain(sheet, header_line,
                              "this is taken for the header, and all above for a title"));
    go_to(sheet, sheet->text, 1);
    while (rn_csv_next(reader) && reader->line < header_line)
        continue;
    return NULL;
}

static ration_text heading(const rn_sheet *sheet, size_t cell)
{
    return ration_text_of(cell < sheet->headings->len ? sheet->headings->pdata[cell] : "");
}

/* The number of cells if there is none. */
static guint find_heading(const rn_sheet *sheet, const char *name)
{
    guint cell = 0;
    while (cell < sheet->headings->len &&
           !rn_is_same_column(heading(sheet, cell), ration_text_of(name)))
        cell++;
    return cell;
}

/* The first column that is in use, unless another is named as the attribute that keys the table. */
static char *find_key(rn_sheet *sheet, const ration_table *table, unsigned line)
{
    bool has_row = rn_csv_next(&sheet->reader);
    guint first = 0;
    while (!heading(sheet, first).size && !(has_row && rn_csv_cell(&sheet->reader, first).size))
        first++;
    guint named = table->by ? find_heading(sheet, table->by) : sheet->headings->len;
    bool is_value = is_among(table->columns, heading(sheet, first));
    bool has_named = named < sheet->headings->len;
    sheet->key_cell = has_named ? named : first;
    if (has_named && named != first)
        g_ptr_array_add(sheet->notes,
                        rn_sheet_complain(sheet, line,
                                          "the keys are taken from column %u, as it is named %s",
                                          named + 1, table->by));
    if (!has_named && is_value)
        return rn_sheet_complain(
            sheet, line,
            "the first column is %s, but it must have the keys; put each row's %s "
            "first",
            rn_quote(heading(sheet, first)).text, table->by);
    return NULL;
}

/* For a header that names nothing that is known. */
static bool looks_like_a_row(rn_sheet *sheet)
{
    bool does = strpbrk(heading(sheet, sheet->key_cell).data, G_CSET_DIGITS "@") != NULL;
    rn_sheet_rewind(sheet);
    for (size_t i = 0; !does && i < SAMPLED_ROWS && rn_csv_next(&sheet->reader); i++) {
        for (guint cell = sheet->key_cell + 1; cell < sheet->headings->len; cell++)
            does |= heading(sheet, cell).size &&
                    rn_text_equal(heading(sheet, cell), rn_csv_cell(&sheet->reader, cell));
    }
    return does;
}

/* Of two columns, the second is the one that the policy reads, whatever its heading. */
static char *match_columns(rn_sheet *sheet, const ration_table *table, unsigned line)
{
    guint count = 0, known_count = 0, last = 0;
    for (guint cell = 0; cell < sheet->headings->len; cell++) {
        if (cell == sheet->key_cell || !heading(sheet, cell).size)
            continue;
        count++;
        known_count += is_among(table->columns, heading(sheet, last = cell));
    }
    if (count > RATION_MAX_COLUMNS)
        return rn_sheet_complain(sheet, line,
                                 "there are %u columns besides the key; the most is %d", count,
                                 RATION_MAX_COLUMNS);
    g_autofree char *wanted = g_strjoinv(",", (char **)table->columns);
    if (!known_count && looks_like_a_row(sheet))
        return rn_sheet_complain(sheet, line,
                                 "this looks like a row; add a header above it, like %s,%s",
                                 table->by ? table->by : "account", table->by ? wanted : "plan");
    if (known_count || !table->by)
        return NULL;
    if (count > 1 || table->columns[1] || sheet->needs_headings)
        return rn_sheet_complain(
            sheet, line, "the header has no column that the policy reads; write it like %s,%s",
            table->by, wanted);
    g_ptr_array_add(sheet->notes, rn_sheet_complain(sheet, line, "the column %s is taken for %s",
                                                    rn_quote(heading(sheet, last)).text, wanted));
    g_free(sheet->headings->pdata[last]);
    sheet->headings->pdata[last] = g_steal_pointer(&wanted);
    return NULL;
}

static char *check_headings(rn_sheet *sheet, const ration_table *table, unsigned line)
{
    for (guint cell = 0; cell < sheet->headings->len; cell++) {
        ration_text name = heading(sheet, cell);
        if (name.size && find_heading(sheet, name.data) < cell)
            return rn_sheet_complain(sheet, line,
                                     "columns %u and %u have the same name; rename one",
                                     find_heading(sheet, name.data) + 1, cell + 1);
        if (name.size > RN_MAX_COLUMN_NAME_SIZE)
            return rn_sheet_complain(sheet, line, "the name of column %u is longer than %d bytes",
                                     cell + 1, RN_MAX_COLUMN_NAME_SIZE);
    }
    for (const char *const *column = table->columns; *column; column++) {
        if (find_heading(sheet, *column) == sheet->headings->len)
            g_ptr_array_add(sheet->notes,
                            rn_sheet_complain(sheet, line,
                                              "there is no column %s, which the policy "
                                              "reads, so these rows will have none",
                                              *column));
    }
    return NULL;
}

char *rn_sheet_read_header(rn_sheet *sheet, const ration_table *table)
{
    const ration_table unread = {.columns = (const char *const[]){NULL}};
    table = table ? table : &unread;
    sheet->notes = g_ptr_array_new_with_free_func(g_free);
    sheet->headings = g_ptr_array_new_with_free_func(g_free);
    rn_csv_reader *reader = &sheet->reader;
    rn_csv_reader_init(reader, sheet->text);
    char *problem = find_header(sheet, table);
    if (problem)
        return problem;
    for (guint i = 0; i < reader->cells->len; i++)
        g_ptr_array_add(sheet->headings, g_strdup(rn_csv_cell(reader, i).data));
    sheet->rows = reader->next;
    sheet->rows_line = reader->next_line;
    unsigned line = reader->line;
    if (!(problem = find_key(sheet, table, line)) && !(problem = match_columns(sheet, table, line)))
        problem = check_headings(sheet, table, line);
    rn_sheet_rewind(sheet);
    return problem;
}

void rn_sheet_clear(rn_sheet *sheet)
{
    rn_csv_reader_clear(&sheet->reader);
    g_clear_pointer(&sheet->notes, g_ptr_array_unref);
    g_clear_pointer(&sheet->headings, g_ptr_array_unref);
    g_free(sheet->name);
    g_free(sheet->text);
}

/* As when files have been joined. */
static bool repeats_header(const rn_sheet *sheet)
{
    guint cell = 0;
    while (cell < sheet->headings->len &&
           rn_text_equal(heading(sheet, cell), rn_csv_cell(&sheet->reader, cell)))
        cell++;
    return cell == sheet->headings->len;
}

static ration_text keep(GStringChunk *texts, ration_text text)
{
    return (ration_text){g_string_chunk_insert_len(texts, text.data, (gssize)text.size), text.size};
}

char *rn_sheet_next(rn_sheet *sheet, ration_row_change *row,
                    ration_attribute columns[RATION_MAX_COLUMNS], GStringChunk *texts)
{
    rn_csv_reader *reader = &sheet->reader;
    *row = (ration_row_change){.columns = columns};
    do {
        if (!rn_csv_next(reader))
            return reader->problem ? rn_sheet_complain(sheet, reader->line, "%s", reader->problem)
                                   : NULL;
    } while (repeats_header(sheet));
    if (reader->cells->len == 1)
        return rn_sheet_complain(
            sheet, reader->line,
            "the line has one cell, and the header has %u; complete it or remove it",
            sheet->headings->len);
    row->key = keep(texts, rn_csv_cell(reader, sheet->key_cell));
    if (rn_text_spells(row->key, "total") && reader->line > sheet->noted_line) {
        sheet->noted_line = reader->line;
        g_ptr_array_add(
            sheet->notes,
            rn_sheet_complain(sheet, reader->line, "this may be a sum, but is taken for a row"));
    }
    size_t size = 0;
    for (guint cell = 0; cell < reader->cells->len; cell++) {
        ration_text value = rn_csv_cell(reader, cell), name = heading(sheet, cell);
        if (cell == sheet->key_cell || !value.size || (cell < sheet->key_cell && !name.size))
            continue;
        if (!name.size)
            return rn_sheet_complain(
                sheet, reader->line,
                "column %u has a value but no heading; name it in the header, or "
                "put quotes around a cell that holds the separator",
                cell + 1);
        columns[row->column_count++] = (ration_attribute){name, keep(texts, value)};
        size += name.size + value.size;
    }
    if (row->key.size > RATION_MAX_VALUE_SIZE || size > RATION_MAX_ROW_SIZE)
        return rn_sheet_complain(sheet, reader->line,
                                 "the row is too long; a key may have %d bytes, and its columns %d",
                                 RATION_MAX_VALUE_SIZE, RATION_MAX_ROW_SIZE);
    return NULL;
}
