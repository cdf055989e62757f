/* A CSV file as the rows of a table or a lookup: a header that names the columns, and the keys in
 * the first. A function that returns a `char *` gives NULL, or a sentence to g_free that starts
 * with the file and line. No sentence quotes a key. */
#ifndef RATION_POLICY_SHEET_H
#define RATION_POLICY_SHEET_H

#include "util/csv/reader.h"

/* Start from zero. */
typedef struct rn_sheet {
    bool needs_headings; /* the second of two columns does not stand in for one that is missing */
    GPtrArray *notes;    /* sentences on what was taken for granted */
    rn_csv_reader reader;

    char *name, *text;
    GPtrArray *headings; /* of each cell; may be empty */
    guint key_cell;
    const char *rows;
    unsigned rows_line, noted_line;
} rn_sheet;

/* These two give it its `text`: of a file, which is "-" for standard input, or of its bytes. */
char *rn_sheet_load(rn_sheet *sheet, const char *path);
char *rn_sheet_take(rn_sheet *sheet, const char *name, ration_text bytes);

/* `table` is NULL for one that the policy does not read. */
char *rn_sheet_read_header(rn_sheet *sheet, const ration_table *table);

void rn_sheet_clear(rn_sheet *sheet);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rn_sheet, rn_sheet_clear)

/* Goes back to the first row. */
void rn_sheet_rewind(rn_sheet *sheet);

/* The next row, whose `key.data` is NULL after the last. Its line is the reader's. It has room for
 * its columns in `columns`, and its texts are terminated and lie in `texts` or the sheet. */
char *rn_sheet_next(rn_sheet *sheet, ration_row_change *row,
                    ration_attribute columns[RATION_MAX_COLUMNS], GStringChunk *texts);

/* Such a sentence. A line of 0 is left out. */
char *rn_sheet_complain(const rn_sheet *sheet, unsigned line, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

#endif
