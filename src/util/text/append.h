/* Appending to reused buffers, without printf. */
#ifndef RATION_UTIL_TEXT_APPEND_H
#define RATION_UTIL_TEXT_APPEND_H

#include "util/text/text.h"

/* Inline, as a reply is some fifty short pieces and GLib's own call costs more than the copy. */
static inline void text_append_bytes(GString *out, const void *data, size_t size)
{
    size_t end = out->len + size;
    if (G_UNLIKELY(end >= out->allocated_len)) {
        g_string_append_len(out, data, (gssize)size);
        return;
    }
    memcpy(out->str + out->len, data, size);
    out->str[end] = '\0';
    out->len = end;
}

static inline void text_append(GString *out, const char *string)
{
    text_append_bytes(out, string, strlen(string));
}

static inline ration_text text_of_buffer(const GString *buffer)
{
    return (ration_text){buffer->str, buffer->len};
}

/* Returns what comes before the first `separator`, and leaves in `rest` what follows it. Without
 * a separator it returns everything, and `rest` is empty with NULL data. */
ration_text text_cut(ration_text *rest, char separator);

/* Writes at `*cursor`, no more than it reads, and moves that on. A + becomes `plus`. False if some
 * % lacks its two hex digits, and so stays as it is. GLib's decoder allocates. */
bool text_percent_decode(ration_text encoded, char plus, char **cursor, ration_text *decoded);

void text_append_number(GString *out, uint64_t number);

/* Exact decimal seconds, with no trailing zeros. */
void text_append_seconds(GString *out, int64_t time_us);

/* For a log or a terminal: one line, with anything unprintable escaped and quotes left alone. */
void text_append_printable(GString *out, const char *string);

#endif
