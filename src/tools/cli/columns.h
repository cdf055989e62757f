/* Text in columns. */
#ifndef RATION_TOOLS_CLI_COLUMNS_H
#define RATION_TOOLS_CLI_COLUMNS_H

#include <glib.h>

/* Prints the strings row by row, indented. The last column is not padded, so it alone may hold
 * text whose width is not its length. */
void columns_print(const GPtrArray *cells, size_t column_count);

#endif
