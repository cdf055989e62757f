/* One request to the admin API. It is answered on a thread of libuv's pool, so it may block, and
 * however long it takes no decision waits. */
#ifndef RATION_SERVER_ADMIN_CALL_H
#define RATION_SERVER_ADMIN_CALL_H

#include "server/admin/admin.h"
#include "server/http/route.h"

typedef struct admin_call admin_call;

/* Returns the reply; or NULL, after admin_refuse or after writing `output` itself. */
typedef json_t *admin_handler(admin_call *call);

struct admin_call {
    const admin_settings *admin;
    ration_text rest; /* of the path, after the route's own */
    ration_text query;
    ration_text body; /* without a byte order mark or final line breaks, unless it is CSV */

    request_status status;
    const char *content_type;
    GString *output;

    admin_handler *handler;
    GStringChunk *texts;
};

/* The `serve` and `finish` of a route whose `data` points to a pointer to its admin_handler. */
void admin_call_serve(http_exchange *exchange);
void admin_call_finish(http_exchange *exchange);

/* For a `serve` that chooses the handler itself. */
void admin_call_start(http_exchange *exchange, admin_handler *handler);

/* The value of a parameter of the query. NULL if it is missing or empty. */
const char *admin_parameter(admin_call *call, const char *name);

/* For a query that may be "limit=N" and nothing else. 0 after refusing any other. */
size_t admin_only_limit(admin_call *call, size_t usual, size_t most);

/* Whether the body is labelled as CSV. */
bool admin_has_csv(const http_message *message);

/* Returns NULL. */
json_t *admin_refuse(admin_call *call, request_status status, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* The same for one of the body's "rows", say: a 400 with its place in the field "row". */
json_t *admin_refuse_part(admin_call *call, const char *field, size_t index, const char *cause);

/* The same for a call of the engine that failed. Takes `error`. */
json_t *admin_fail(admin_call *call, ration_status status, char *error);

/* Unix seconds, to the millisecond. */
json_t *admin_time(int64_t time_us);

/* The same by the system clock, for a time of the engine's. */
json_t *admin_engine_time(const admin_call *call, int64_t time_us);

/* Seconds, or null for RATION_NEVER. */
json_t *admin_wait(int64_t wait_us);

/* Takes `text`, which may be NULL for null, and need not be UTF-8. */
json_t *admin_take_text(char *text);

static inline json_t *admin_count(uint64_t count)
{
    return json_integer((json_int_t)count);
}

#endif
