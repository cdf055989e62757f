/* Appending JSON to reused buffers. */
#ifndef RATION_SERVER_REQUEST_JSON_OUTPUT_H
#define RATION_SERVER_REQUEST_JSON_OUTPUT_H

#include "util/text/append.h"

#include <jansson.h>

/* Bytes that are not UTF-8 become U+FFFD. NULL gives NULL. */
json_t *json_of_text(const char *string);

/* The same, as a quoted string, but not of NULL. */
void text_append_json(GString *out, const char *string);

/* An integer if they are whole. */
json_t *json_of_seconds(int64_t time_us);

/* For json_dump_callback, with a GString as `out`. */
int text_append_piece(const char *piece, size_t size, void *out);

#endif
