#include "util/csv/writer.h"

bool rn_csv_needs_guard(ration_text cell)
{
    size_t first = 0;
    while (first < cell.size && rn_is_one_of(cell.data[first], "' "))
        first++;
    if (first == cell.size || !rn_is_one_of(cell.data[first], "=+-@\t\r"))
        return false;
    size_t end = first + 1;
    while (end < cell.size && rn_is_one_of(cell.data[end], G_CSET_DIGITS "."))
        end++;
    return cell.data[first] != '-' || end < cell.size;
}

/* Semicolons and tabs are quoted too, as a spreadsheet may split at those. */
static void append_cell(GString *out, ration_text cell)
{
    bool is_quoted = false;
    for (size_t i = 0; i < cell.size; i++)
        is_quoted |= rn_is_one_of(cell.data[i], ",;\t\"\r\n");
    g_string_append(out, is_quoted ? "\"" : "");
    g_string_append(out, rn_csv_needs_guard(cell) ? "'" : "");
    for (size_t i = 0; i < cell.size; i++) {
        if (cell.data[i] == '"')
            g_string_append_c(out, '"');
        g_string_append_c(out, cell.data[i]);
    }
    g_string_append(out, is_quoted ? "\"" : "");
}

void rn_csv_append_record(GString *out, const ration_text *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        append_cell(g_string_append(out, i ? "," : ""), cells[i]);
    g_string_append(out, "\r\n");
}
