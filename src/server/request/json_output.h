/* Appending JSON to reused buffers. */
#ifndef RATION_SERVER_REQUEST_JSON_OUTPUT_H
#define RATION_SERVER_REQUEST_JSON_OUTPUT_H

#include "util/text/append.h"

/* A quoted JSON string. Bytes that are not UTF-8 become U+FFFD. */
void text_append_json(GString *out, const char *string);

/* For json_dump_callback, with a GString as `out`. */
int text_append_piece(const char *piece, size_t size, void *out);

#endif
