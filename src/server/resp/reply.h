/* Values as RESP2 or RESP3 writes them. */
#ifndef RATION_SERVER_RESP_REPLY_H
#define RATION_SERVER_RESP_REPLY_H

#include "util/text/append.h"

typedef enum resp_version {
    RESP2 = 2,
    RESP3 = 3
} resp_version;

void resp_write_integers(GString *out, const int64_t *numbers, size_t count);

static inline void resp_write_integer(GString *out, int64_t number)
{
    resp_write_integers(out, &number, 1);
}

static inline void resp_write_ok(GString *out)
{
    text_append(out, "+OK\r\n");
}

void resp_write_bulk(GString *out, ration_text text);
void resp_write_string(GString *out, const char *string);
void resp_write_pair(GString *out, const char *name, const char *value);

/* A null if `string` is NULL. */
static inline void resp_write_optional(GString *out, resp_version version, const char *string)
{
    if (string)
        resp_write_string(out, string);
    else if (version == RESP3)
        text_append(out, "_\r\n");
    else
        text_append(out, "$-1\r\n");
}

/* The items follow: `count` values, or as many names each with its value. */
void resp_write_array(GString *out, size_t count);
void resp_write_map(GString *out, resp_version version, size_t count);

/* The text starts with a code such as ERR, and is kept to one line. Returns false. */
bool resp_write_error(GString *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
