/* A CSV file as the rows of a table: a header that names the columns, and the keys in the first.
 * A function that returns a `char *` gives NULL, or a sentence to g_free that starts with the file
 * and line. No sentence quotes a key. */
#ifndef RATION_SERVER_ROWS_SHEET_H
#define RATION_SERVER_ROWS_SHEET_H

#include "util/csv/reader.h"

/* Start from zero. */
typedef struct row_sheet {
    GPtrArray *notes; /* sentences on what was taken for granted */
    csv_reader reader;

    char *name, *text;
    GPtrArray *headings; /* of each cell; may be empty */
    guint key_cell;
    const char *rows;
    unsigned rows_line, noted_line;
} row_sheet;

/* These two give it its `text`: of a file, which is "-" for standard input, or of its bytes. */
char *sheet_load(row_sheet *sheet, const char *path);
char *sheet_take(row_sheet *sheet, const char *name, ration_text bytes);

/* `table` is NULL for one that the policy does not read. */
char *sheet_read_header(row_sheet *sheet, const ration_table *table);

void sheet_clear(row_sheet *sheet);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(row_sheet, sheet_clear)

/* Goes back to the first row. */
void sheet_rewind(row_sheet *sheet);

/* The next row, whose `key.data` is NULL after the last. Its line is the reader's. It has room for
 * its columns in `columns`, and its texts are terminated and lie in `texts` or the sheet. */
char *sheet_next(row_sheet *sheet, ration_row_change *row,
                 ration_attribute columns[RATION_MAX_COLUMNS], GStringChunk *texts);

/* Such a sentence. A line of 0 is left out. */
char *sheet_complain(const row_sheet *sheet, unsigned line, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

#endif
