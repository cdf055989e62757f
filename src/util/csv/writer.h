/* Writes CSV by RFC 4180, in which no cell is a formula to a spreadsheet. */
#ifndef RATION_UTIL_CSV_WRITER_H
#define RATION_UTIL_CSV_WRITER_H

#include "util/text/text.h"

/* Appends the cells and a line end. A cell that needs it gets an apostrophe before it. */
void rn_csv_append_record(GString *out, const ration_text *cells, size_t count);

/* Whether the cell, after any apostrophes, starts as a formula does. A negative number does not. */
bool rn_csv_needs_guard(ration_text cell);

#endif
