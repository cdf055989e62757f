/* The rows of a CSV export, in bounded memory. The CSV reader takes a whole text, so it gets the
 * file a piece at a time, each behind the line of headings, which settles the separator. */
#ifndef RATION_TOOLS_REPLAY_LOG_CSV_ROWS_H
#define RATION_TOOLS_REPLAY_LOG_CSV_ROWS_H

#include "tools/replay/log/lines.h"
#include "util/csv/reader.h"

typedef struct csv_rows {
    GString *piece;
    size_t headings_size;
    uint64_t first_number; /* of the piece's first line after the headings */
    bool holds_too_long;   /* the line after the piece is */
    rn_csv_reader reader;

    /* The latest row. */
    const GArray *cells; /* of ration_text; NULL if its line is broken */
    bool is_too_long;
    uint64_t line_number;
} csv_rows;

/* The rows are those after the latest line of `in`, which has the headings. */
csv_rows *csv_rows_new(const lines *in);
void csv_rows_free(csv_rows *rows);

bool csv_rows_next(csv_rows *rows, lines *in);

/* The first line of the latest row. */
ration_text csv_rows_text(const csv_rows *rows);

#endif
