/* Gives the engine of an offline command its tables, from CSV files. These two return NULL, or a
 * sentence to g_free. */
#ifndef RATION_TOOLS_ROWS_PRELOAD_H
#define RATION_TOOLS_ROWS_PRELOAD_H

#include <glib.h>
#include <ration/engine.h>

/* `notes` may be NULL. Else it gets the sheet's, to g_free. */
char *preload_table(ration_engine *engine, const char *table, const char *path, GPtrArray *notes);

/* From the values of --table, "NAME=FILE", or NULL for none. Notes go to standard error. */
char *preload_tables(ration_engine *engine, const char *const *flags);

/* A row of a table of flags. */
// clang-format off
#define PRELOAD_FLAG(target)                                                                       \
    {"table", "The rows of a table, from CSV; may be repeated", .values = &(target),               \
     .value_name = "NAME=FILE"}
// clang-format on

#endif
