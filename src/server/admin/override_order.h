/* The body of a request that sets or removes an override. A function that returns false has
 * refused the call. */
#ifndef RATION_SERVER_ADMIN_OVERRIDE_ORDER_H
#define RATION_SERVER_ADMIN_OVERRIDE_ORDER_H

#include "engine/overrides/override.h"
#include "server/admin/call.h"

/* Start from zero. */
typedef struct override_order {
    ration_policy *policy;
    const rn_rule *rule; /* NULL if the key is named by an id that fits no rule */
    rn_override_id id;
    GString *label; /* of the key */
    rn_override_terms terms;

    json_t *body;
} override_order;

/* Without `has_terms`, the body may only name a key. */
bool override_order_read(admin_call *call, bool has_terms, override_order *order);
void override_order_clear(override_order *order);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(override_order, override_order_clear)

bool override_id_read(admin_call *call, ration_text text, rn_override_id *id);

#endif
