/* The body of a request that sets or removes an override. */
#ifndef RATION_SERVER_ADMIN_OVERRIDE_ORDER_H
#define RATION_SERVER_ADMIN_OVERRIDE_ORDER_H

#include "server/admin/call.h"

/* Start from zero. */
typedef struct override_order {
    ration_override_key key;
    ration_override_terms terms;

    json_t *body; /* these two hold what the others point to */
    ration_attribute *attributes;
} override_order;

/* Without `has_terms`, the body may only name a key. False if it has refused the call. */
bool override_order_read(admin_call *call, bool has_terms, override_order *order);
void override_order_clear(override_order *order);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(override_order, override_order_clear)

#endif
