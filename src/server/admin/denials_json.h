/* The record of denials, as JSON. */
#ifndef RATION_SERVER_ADMIN_DENIALS_JSON_H
#define RATION_SERVER_ADMIN_DENIALS_JSON_H

#include "server/admin/call.h"
#include "server/monitor/denials.h"

admin_handler admin_get_denials;

/* The newest runs, up to `limit`, of an array from denials_read. With an `id`, of that key only. */
json_t *recent_denials_json(const admin_call *call, const GPtrArray *keys, const char *id,
                            size_t limit);

/* Gives a key that is named by its id the label and the hash that the record has of it. False if
 * the record lacks it. */
bool denied_key_recall(admin_call *call, ration_override_key *key);

#endif
