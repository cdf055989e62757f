#include "util/text/append.h"

ration_text text_cut(ration_text *rest, char separator)
{
    ration_text first = *rest;
    const char *found = first.size ? memchr(first.data, separator, first.size) : NULL;
    if (!found) {
        *rest = (ration_text){NULL, 0};
        return first;
    }
    first.size = (size_t)(found - first.data);
    *rest = (ration_text){found + 1, rest->size - first.size - 1};
    return first;
}

bool text_percent_decode(ration_text encoded, char plus, char **cursor, ration_text *decoded)
{
    bool is_well_formed = true;
    char *out = *cursor;
    for (size_t i = 0; i < encoded.size; i++) {
        const char *at = encoded.data + i;
        if (*at == '%' && i + 2 < encoded.size && g_ascii_isxdigit(at[1]) &&
            g_ascii_isxdigit(at[2])) {
            *out++ = (char)(g_ascii_xdigit_value(at[1]) * 16 + g_ascii_xdigit_value(at[2]));
            i += 2;
        } else {
            is_well_formed &= *at != '%';
            *out++ = (char)(*at == '+' ? plus : *at);
        }
    }
    *decoded = (ration_text){*cursor, (size_t)(out - *cursor)};
    *cursor = out;
    return is_well_formed;
}

void text_append_number(GString *out, uint64_t number)
{
    char digits[sizeof "18446744073709551615"];
    size_t first = sizeof digits;
    do {
        digits[--first] = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    text_append_bytes(out, digits + first, sizeof digits - first);
}

void text_append_seconds(GString *out, int64_t time_us)
{
    text_append_number(out, (uint64_t)(time_us / G_USEC_PER_SEC));
    int64_t rest_us = time_us % G_USEC_PER_SEC;
    if (!rest_us)
        return;
    char fraction[sizeof ".000001"] = ".";
    size_t size = 1;
    for (; rest_us; rest_us %= G_USEC_PER_SEC) {
        rest_us *= 10;
        fraction[size++] = (char)('0' + rest_us / G_USEC_PER_SEC);
    }
    text_append_bytes(out, fraction, size);
}

void text_append_printable(GString *out, const char *string)
{
    while (*string) {
        size_t size = strcspn(string, "\"\\");
        rn_append_escaped(out, (ration_text){string, size});
        string += size;
        if (*string)
            text_append_bytes(out, string++, 1);
    }
}
