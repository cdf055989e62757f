/* Puts a sheet's rows in a table, of an engine or of a server, after checking all of them. */
#ifndef RATION_SERVER_ROWS_IMPORT_H
#define RATION_SERVER_ROWS_IMPORT_H

#include "policy/sheet.h"

/* Does as ration_engine_check_rows or _change_rows does, and fills in `report`. The `keys` of a
 * trial are to g_strfreev. NULL, or a sentence to g_free. */
typedef char *import_sink(void *context, const ration_row_change *changes, size_t count,
                          bool is_trial, ration_row_report *report);

/* Start with the first three, and zero. */
typedef struct row_import {
    rn_sheet *sheet;
    import_sink *sink;
    void *context;

    ration_row_report total; /* of the last pass, without `keys` */
    GHashTable *keys;        /* all that have been checked, as their rows show them */
    GStringChunk *key_texts;
} row_import;

/* These two give NULL, or a sentence to g_free. The first changes nothing. */
char *import_check(row_import *import);
char *import_write(row_import *import);

void import_clear(row_import *import);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(row_import, import_clear)

#endif
