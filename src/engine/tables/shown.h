/* Rows as the public calls give them. */
#ifndef RATION_ENGINE_TABLES_SHOWN_H
#define RATION_ENGINE_TABLES_SHOWN_H

#include "engine/tables/row_name.h"

/* One allocation, to g_free. It may use `name` to read. */
ration_row *rn_row_show(const rn_row *row, rn_row_name *name);

/* The row that a name has been read for, under either key, or NULL. To g_free. */
ration_row *rn_row_get(rn_rows *rows, rn_row_name *name);

typedef struct rn_row_search {
    uint64_t from;    /* a place */
    const char *text; /* valid UTF-8; empty for all rows */
    size_t limit;
} rn_row_search;

/* The first rows that fit, each to g_free. `next` gets the place of the one after them, or 0. */
GPtrArray *rn_rows_list(rn_rows *rows, rn_row_name *name, rn_row_search search, uint64_t *next);

#endif
