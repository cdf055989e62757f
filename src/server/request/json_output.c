#include "server/request/json_output.h"

#include <jansson.h>

int text_append_piece(const char *piece, size_t size, void *out)
{
    text_append_bytes(out, piece, size);
    return 0;
}

void text_append_json(GString *out, const char *string)
{
    json_t *value = json_string(string);
    if (!value) {
        g_autofree char *valid = g_utf8_make_valid(string, -1);
        value = json_string(valid);
    }
    json_dump_callback(value, text_append_piece, out, JSON_ENCODE_ANY);
    json_decref(value);
}
