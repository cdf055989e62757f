/* A caller's changes to one table. Any thread may call, and waits for the store. */
#ifndef RATION_ENGINE_TABLES_CHANGES_H
#define RATION_ENGINE_TABLES_CHANGES_H

#include "engine/tables/catalog.h"

typedef struct rn_row_order {
    const char *table;
    const ration_row_change *changes;
    size_t count;
    bool is_trial;

    /* The outcome. Start from zero. */
    ration_row_report report; /* without its keys */
    char **keys;              /* to g_strfreev */
    ration_row *row; /* of an order with one change, to g_free: what it set or removed, if any */
} rn_row_order;

/* For tables that have loaded. Fails as ration_engine_change_rows does, with `error` to g_free. */
ration_status rn_tables_change(rn_catalog *catalog, rn_row_order *order, char **error);

#endif
