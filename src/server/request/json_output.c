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

static void append_escape(GString *out, char byte)
{
    static const char letters[] = {['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r',
                                   ['\t'] = 't', ['"'] = '"',  ['\\'] = '\\'};
    static const char hex[] = "0123456789ABCDEF";
    char letter = letters[(unsigned char)byte];
    if (letter)
        text_append_bytes(out, (char[]){'\\', letter}, 2);
    else
        text_append_bytes(out, (char[]){'\\', 'u', '0', '0', hex[byte / 16], hex[byte % 16]}, 6);
}

/* False, with only a part appended, if it is not UTF-8. */
static bool append_if_valid(GString *out, const char *string)
{
    for (const char *at = string;; string = ++at) {
        unsigned char byte, all = 0;
        for (; (byte = (unsigned char)*at) >= ' ' && byte != '"' && byte != '\\'; at++)
            all |= byte;
        if (all >= 0x80 && !g_utf8_validate_len(string, (size_t)(at - string), NULL))
            return false;
        text_append_bytes(out, string, (size_t)(at - string));
        if (!byte)
            return true;
        append_escape(out, *at);
    }
}

void text_append_json(GString *out, const char *string)
{
    text_append(out, "\"");
    size_t start = out->len;
    if (!append_if_valid(out, string)) {
        g_autofree char *valid = g_utf8_make_valid(string, -1);
        append_if_valid(g_string_truncate(out, start), valid);
    }
    text_append(out, "\"");
}

json_t *json_of_seconds(int64_t time_us)
{
    return time_us % G_USEC_PER_SEC ? json_real((double)time_us / G_USEC_PER_SEC)
                                    : json_integer(time_us / G_USEC_PER_SEC);
}
