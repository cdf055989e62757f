#include "server/resp/reply.h"

#define LONGEST_INTEGER sizeof ":-9223372036854775808\r\n"
#define INTEGERS_AT_ONCE 8
#define LONGEST_ERROR 1024

/* Writes backwards from `end`, two digits a division, and returns the start. */
static inline char *prepend_digits(char *end, uint64_t number)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    for (; number >= 100; number /= 100)
        end = memcpy(end - 2, pairs + number % 100 * 2, 2);
    if (number >= 10)
        return memcpy(end - 2, pairs + number * 2, 2);
    *--end = (char)('0' + number);
    return end;
}

/* Most of a decision's reply is integers, so a run of them is written backwards in one go. */
void resp_write_integers(GString *out, const int64_t *numbers, size_t count)
{
    g_assert(count <= INTEGERS_AT_ONCE);
    char text[INTEGERS_AT_ONCE * LONGEST_INTEGER];
    char *at = text + sizeof text;
    while (count--) {
        int64_t number = numbers[count];
        *--at = '\n';
        *--at = '\r';
        at = prepend_digits(at, number < 0 ? -(uint64_t)number : (uint64_t)number);
        if (number < 0)
            *--at = '-';
        *--at = ':';
    }
    text_append_bytes(out, at, (size_t)(text + sizeof text - at));
}

static void write_length(GString *out, char type, size_t length)
{
    text_append_bytes(out, &type, 1);
    text_append_number(out, length);
    text_append(out, "\r\n");
}

void resp_write_bulk(GString *out, ration_text text)
{
    write_length(out, '$', text.size);
    text_append_bytes(out, text.data, text.size);
    text_append(out, "\r\n");
}

void resp_write_string(GString *out, const char *string)
{
    resp_write_bulk(out, ration_text_of(string));
}

void resp_write_pair(GString *out, const char *name, const char *value)
{
    resp_write_string(out, name);
    resp_write_string(out, value);
}

void resp_write_array(GString *out, size_t count)
{
    write_length(out, '*', count);
}

void resp_write_map(GString *out, resp_version version, size_t count)
{
    if (version == RESP3)
        write_length(out, '%', count);
    else
        resp_write_array(out, 2 * count);
}

bool resp_write_error(GString *out, const char *format, ...)
{
    char error[LONGEST_ERROR];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(error, sizeof error, format, arguments);
    va_end(arguments);
    text_append(out, "-");
    text_append(out, g_strdelimit(error, "\r\n", ' '));
    text_append(out, "\r\n");
    return false;
}
