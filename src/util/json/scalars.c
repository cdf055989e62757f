#include "util/json/scalars.h"

#include <float.h>
#include <math.h>

#define UNIT_SIZE (sizeof "\\u0000" - 1)
#define NO_UNIT UINT32_MAX

/* ---- Strings ---- */

static gunichar utf16_unit_at(const char *at)
{
    if (at[0] != '\\' || at[1] != 'u')
        return NO_UNIT;
    gunichar unit = 0;
    for (size_t i = 2; i < UNIT_SIZE; i++) {
        if (!g_ascii_isxdigit(at[i]))
            return NO_UNIT;
        unit = unit * 16 + (gunichar)g_ascii_xdigit_value(at[i]);
    }
    return unit;
}

/* These write one character at `*out`, which is never past `at`, and move that on. */

static char *take_utf16(char *at, char **out)
{
    gunichar code = utf16_unit_at(at);
    if (code >= 0xd800 && code < 0xdc00) {
        at += UNIT_SIZE;
        gunichar low = utf16_unit_at(at);
        if (low < 0xdc00 || low >= 0xe000)
            return NULL;
        code = 0x10000 + (code - 0xd800) * 0x400 + (low - 0xdc00);
    }
    if (!g_unichar_validate(code))
        return NULL;
    *out += g_unichar_to_utf8(code, *out);
    return at + UNIT_SIZE;
}

static char *take_escape(char *at, char **out)
{
    static const char meanings[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                       ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    char meaning = meanings[(unsigned char)at[1]];
    if (!meaning)
        return take_utf16(at, out);
    *(*out)++ = meaning;
    return at + 2;
}

static char *take_beyond_ascii(char *at, char **out)
{
    size_t size = 0;
    while ((unsigned char)at[size] >= 0x80)
        size++;
    if (size == 0 || !g_utf8_validate_len(at, size, NULL))
        return NULL;
    *out = (char *)memmove(*out, at, size) + size;
    return at + size;
}

char *rn_json_finish_string(char *at, ration_text *text)
{
    char *out = at;
    while (*at != '"') {
        at = *at == '\\' ? take_escape(at, &out) : take_beyond_ascii(at, &out);
        if (!at)
            return NULL;
        size_t size = (size_t)(rn_json_skip_plain(at) - at);
        out = (char *)memmove(out, at, size) + size;
        at += size;
    }
    *out = '\0';
    text->size = (size_t)(out - text->data);
    return at + 1;
}

/* ---- Numbers ---- */

/* NULL if there is none. */
static char *skip_digits(char *start)
{
    char *at = start;
    while (*at >= '0' && *at <= '9')
        at++;
    return at > start ? at : NULL;
}

static bool fits_64_bits(ration_text integer)
{
    ration_text most = integer.data[0] == '-' ? ration_text_of("-9223372036854775808")
                                              : ration_text_of("9223372036854775807");
    return integer.size < most.size ||
           (integer.size == most.size && memcmp(integer.data, most.data, most.size) <= 0);
}

double rn_json_number(const rn_json *value)
{
    return g_ascii_strtod(value->text.data, NULL);
}

/* Goes on from the end of the whole part. */
static char *finish_real(char *at, rn_json *value)
{
    if (*at == '.' && !(at = skip_digits(at + 1)))
        return NULL;
    bool has_exponent = *at == 'e' || *at == 'E';
    if (has_exponent && !(at = skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'))))
        return NULL;
    value->type = RN_JSON_REAL;
    value->text.size = (size_t)(at - value->text.data);
    bool may_overflow = has_exponent || value->text.size > DBL_MAX_10_EXP;
    return may_overflow && isinf(rn_json_number(value)) ? NULL : at;
}

char *rn_json_take_number(char *at, rn_json *value)
{
    char *digits = at + (*at == '-');
    char *end = *digits == '0' ? digits + 1 : skip_digits(digits);
    if (!end)
        return NULL;
    value->text = (ration_text){at, (size_t)(end - at)};
    if (*end == '.' || *end == 'e' || *end == 'E')
        return finish_real(end, value);
    value->type = RN_JSON_INTEGER;
    if (*digits == '0') /* -0 is 0 */
        value->text = (ration_text){digits, 1};
    return fits_64_bits(value->text) ? end : NULL;
}
