#include "util/text/append.h"

#define NINE_DIGITS 100000000
#define ZEROS UINT64_C(0x3030303030303030) /* '0' in each byte */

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

/* A digit's value in each byte, the first in the lowest. Each step halves all the parts at once,
 * dividing by a multiplication and a shift. */
static inline uint64_t eight_digits(uint32_t number)
{
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & UINT64_C(0x0000007f0000007f);
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & UINT64_C(0x000f000f000f000f);
    return tens | (twos - tens * 10) << 8;
}

/* The lowest `count` bytes. It writes all eight, and takes the others back. */
static inline void append_word(GString *out, uint64_t bytes, size_t count)
{
    bytes = GUINT64_TO_LE(bytes);
    char *start = text_extend(out, sizeof bytes);
    out->len -= sizeof bytes - count;
    memcpy(start, &bytes, sizeof bytes);
    start[count] = '\0';
}

/* Its own function, so that short numbers do not pay for saving registers. */
// NOLINTNEXTLINE(misc-no-recursion): twice at most
__attribute__((noinline)) static void append_long_number(GString *out, uint64_t number)
{
    text_append_digits(out, number / NINE_DIGITS);
    append_word(out, eight_digits(number % NINE_DIGITS) | ZEROS, 8);
}

// NOLINTNEXTLINE(misc-no-recursion): twice at most
void text_append_digits(GString *out, uint64_t number)
{
    if (G_UNLIKELY(number >= NINE_DIGITS)) {
        append_long_number(out, number);
        return;
    }
    uint64_t digits = eight_digits((uint32_t)number);
    unsigned zero_count = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    append_word(out, (digits | ZEROS) >> zero_count * 8, 8 - zero_count);
}

void text_append_fraction(GString *out, uint32_t millionths)
{
    uint64_t digits = eight_digits(millionths) >> 8; /* a zero is left, for the point */
    append_word(out, (digits | ZEROS) - ('0' - '.'), 8 - (unsigned)__builtin_clzll(digits) / 8);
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
