/* Whole HTTP replies, appended to a buffer. */
#ifndef RATION_SERVER_HTTP_REPLY_H
#define RATION_SERVER_HTTP_REPLY_H

#include "server/http/message.h"

#include <time.h>

/* One thread's working room. */
typedef struct http_writer {
    GString *body;
    GString *headers; /* whole lines, beyond those that every reply has */
    time_t date_time;
    char date[sizeof "Thu, 01 Jan 1970 00:00:00 GMT"];
} http_writer;

/* The status that answers a check. */
request_status http_status_of(const ration_decision *decision);

/* Leaves `body` and `headers` empty. `type` may be NULL. */
void http_reply_append(http_writer *writer, http_manner manner, request_status status,
                       const char *type, GString *out);

/* A 200 whose body comes in parts: as chunks, or for HTTP/1.0 until the connection ends. Each part
 * empties `body`. */
void http_reply_begin(http_writer *writer, http_manner manner, const char *type, GString *out);
void http_reply_append_part(http_manner manner, GString *body, bool is_last, GString *out);

#endif
