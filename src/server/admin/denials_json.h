/* The record of denials, as JSON. */
#ifndef RATION_SERVER_ADMIN_DENIALS_JSON_H
#define RATION_SERVER_ADMIN_DENIALS_JSON_H

#include "server/admin/call.h"
#include "server/monitor/denials.h"

admin_handler admin_get_denials;

/* The newest runs, up to `limit`, of an array from denials_read. With an `id`, of that key only. */
json_t *recent_denials_json(const admin_call *call, const GPtrArray *keys, const char *id,
                            size_t limit);

/* The label of the key with this id, to g_free, or NULL if the record lacks it. */
char *denied_key_label(monitor *watching, const char *id);

#endif
