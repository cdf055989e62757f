/* Gives an engine the rows of tables that its policy reads, from CSV. */
#ifndef RATION_SERVER_ROWS_PRELOAD_H
#define RATION_SERVER_ROWS_PRELOAD_H

#include "policy/sheet.h"

/* For a sheet that has its text. A failure sets `problem` to a sentence to g_free. */
ration_status preload_sheet(ration_engine *engine, const char *table, rn_sheet *sheet,
                            bool is_trial, ration_row_report *total, char **problem);

/* These two are for offline commands. They return NULL, or such a sentence. */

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
