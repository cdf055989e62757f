#include "tools/cli/columns.h"

#include <stdio.h>

void columns_print(const GPtrArray *cells, size_t column_count)
{
    size_t *widths = g_new0(size_t, column_count);
    for (guint i = 0; i < cells->len; i++)
        widths[i % column_count] = MAX(widths[i % column_count], strlen(cells->pdata[i]));
    for (guint i = 0; i < cells->len; i++) {
        const char *cell = cells->pdata[i];
        if (i % column_count == column_count - 1)
            printf("  %s\n", cell);
        else
            printf("  %-*s", (int)widths[i % column_count], cell);
    }
    g_free(widths);
}
