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
    char *text = out->str;
    size_t start = out->len;
    out->len = end;
    text[end] = '\0';
    memcpy(text + start, data, size);
}

/* Adds bytes for the caller to fill in. */
static inline char *text_extend(GString *out, size_t size)
{
    size_t start = out->len, end = start + size;
    if (G_UNLIKELY(end >= out->allocated_len))
        return g_string_set_size(out, end)->str + start;
    char *text = out->str;
    out->len = end;
    text[end] = '\0';
    return text + start;
}

static inline void text_append(GString *out, const char *string)
{
    text_append_bytes(out, string, strlen(string));
}

static inline void text_clear(GString *buffer)
{
    buffer->len = 0;
    buffer->str[0] = '\0';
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

void text_append_digits(GString *out, uint64_t number);

/* The same, and quicker for the many that have one digit. */
static inline void text_append_number(GString *out, uint64_t number)
{
    if (number < 10)
        *text_extend(out, 1) = (char)('0' + number);
    else
        text_append_digits(out, number);
}

/* A point and up to six digits, with no trailing zeros. It must not be 0. */
void text_append_fraction(GString *out, uint32_t millionths);

/* Exact decimal seconds, not negative, with no trailing zeros. */
static inline void text_append_seconds(GString *out, int64_t time_us)
{
    text_append_number(out, (uint64_t)time_us / G_USEC_PER_SEC);
    if ((uint64_t)time_us % G_USEC_PER_SEC)
        text_append_fraction(out, (uint64_t)time_us % G_USEC_PER_SEC);
}

/* For a log or a terminal: one line, with anything unprintable escaped and quotes left alone. */
void text_append_printable(GString *out, const char *string);

#endif
