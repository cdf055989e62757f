#include "tools/replay/markup.h"

#include <string.h>

/* On a phone, the rows of a table with more are stacked, and each cell has its heading. */
#define MOST_COLUMNS_ON_A_PHONE 4

void markup(GString *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *escaped = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(out, escaped);
}

static void write_row(GString *out, const view_table *table, size_t row)
{
    const json_t *item = view_row(table, row);
    g_autofree char *name = view_cell(table, row, 0);
    if (item == table->own_row)
        markup(out, "<tr><th scope=row>%s <em>this rule</em></th>", name);
    else
        markup(out, "<tr><th scope=row>%s</th>", name);
    for (size_t i = 1; i < table->column_count; i++) {
        const view_column *column = table->columns[i];
        g_autofree char *cell = view_cell(table, row, i);
        g_string_append(out, "<td");
        if (strcmp(column->field, "denied") == 0 && count_in(item, "denied"))
            g_string_append(out, " class=bad");
        if (table->column_count > MOST_COLUMNS_ON_A_PHONE)
            markup(out, " data-heading=\"%s\"", column->heading);
        markup(out, ">%s</td>", cell);
    }
    g_string_append(out, "</tr>\n");
}

void markup_table(GString *out, const view_table *table, bool skips_idle)
{
    markup(out, "<table class=\"by-%s%s\"><thead><tr>", table->columns[0]->field,
           table->column_count > MOST_COLUMNS_ON_A_PHONE ? " wide" : "");
    for (size_t i = 0; i < table->column_count; i++)
        markup(out, "<th scope=col>%s</th>", table->columns[i]->heading);
    g_string_append(out, "</tr></thead><tbody>\n");
    for (size_t row = 0; row < view_row_count(table); row++) {
        if (!skips_idle || count_in(view_row(table, row), "requests"))
            write_row(out, table, row);
    }
    g_string_append(out, "</tbody></table>");
}
