/* `ration table import`, and the removal of many rows. These print the outcome, and return the exit
 * code. */
#ifndef RATION_TOOLS_CLI_TABLE_IMPORT_H
#define RATION_TOOLS_CLI_TABLE_IMPORT_H

#include "tools/cli/table_client.h"

typedef struct import_flags {
    bool replaces, is_trial, json;
} import_flags;

int table_import(table_client *client, const char *path, import_flags flags);
int table_remove_all(table_client *client, bool as_json);

#endif
