#include "server/request/json_output.h"

int text_append_piece(const char *piece, size_t size, void *out)
{
    text_append_bytes(out, piece, size);
    return 0;
}

json_t *json_of_text(const char *string)
{
    json_t *value = json_string(string);
    if (value || !string)
        return value;
    g_autofree char *valid = g_utf8_make_valid(string, -1);
    return json_string(valid);
}

void text_append_json(GString *out, const char *string)
{
    json_t *value = json_of_text(string);
    json_dump_callback(value, text_append_piece, out, JSON_ENCODE_ANY);
    json_decref(value);
}

json_t *json_of_seconds(int64_t time_us)
{
    return time_us % G_USEC_PER_SEC ? json_real((double)time_us / G_USEC_PER_SEC)
                                    : json_integer(time_us / G_USEC_PER_SEC);
}
