/* The requests that `ration table` makes about one table. A function that gives NULL or false has
 * said why. */
#ifndef RATION_TOOLS_CLI_TABLE_CLIENT_H
#define RATION_TOOLS_CLI_TABLE_CLIENT_H

#include "tools/cli/admin_client.h"

#include <ration/engine.h>

typedef struct table_client {
    admin_client admin; /* which prints no answer */
    const char *name;
} table_client;

/* The answer of GET /v1/tables. */
json_t *table_client_list_tables(table_client *client);

/* `columns` is for a PUT. */
json_t *table_client_ask_row(table_client *client, const char *method, const char *key,
                             const json_t *columns);

/* Calls `visit` for each row that fits `search`, which may be NULL, while standard output works. */
bool table_client_visit(table_client *client, const char *search,
                        void (*visit)(void *context, const json_t *row), void *context);

/* An import_sink, for changes whose texts are terminated. Its sentence is empty if it has said why.
 */
char *table_client_send(void *context, const ration_row_change *changes, size_t count,
                        bool is_trial, ration_row_report *report);

#endif
