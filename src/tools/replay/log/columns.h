/* Logs that name their columns in a line of their own: W3C, as from IIS and CloudFront, and CSV. */
#ifndef RATION_TOOLS_REPLAY_LOG_COLUMNS_H
#define RATION_TOOLS_REPLAY_LOG_COLUMNS_H

#include "tools/replay/log/fields.h"

typedef struct columns columns;

/* NULL unless the line is a W3C "#Fields:". */
columns *columns_from_directive(const vocabulary *words, ration_text line);

/* NULL unless the cells, of ration_text, are headings with one for the time. */
columns *columns_from_headings(const vocabulary *words, const GArray *cells);
void columns_free(columns *all);

const char *columns_format_name(const columns *all);
size_t columns_count(const columns *all);

/* Whether the line has just these columns. The values may point into it. */
bool columns_read_w3c(const columns *all, ration_text line, fields *found);

/* False if a cell has no heading. `message` is the cell that may hold a whole line, or empty. */
bool columns_read_cells(const columns *all, const GArray *cells, fields *found,
                        ration_text *message);

#endif
