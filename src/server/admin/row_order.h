/* Reads the rows of a request to change a table. */
#ifndef RATION_SERVER_ADMIN_ROW_ORDER_H
#define RATION_SERVER_ADMIN_ROW_ORDER_H

#include "server/admin/call.h"

/* Start from zero. */
typedef struct row_order {
    ration_row_change *changes;
    size_t count;
    bool is_trial;

    json_t *body;
    GStringChunk *numbers;
} row_order;

/* From a body that is one row's columns, and from one with "rows". False after admin_refuse. */
bool row_order_read_one(admin_call *call, ration_text key, row_order *order);
bool row_order_read_many(admin_call *call, row_order *order);

void row_order_clear(row_order *order);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(row_order, row_order_clear)

#endif
