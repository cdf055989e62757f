#include "policy/spelling.h"

#include <unicase.h>
#include <unictype.h>
#include <unistr.h>

/* Each step reads what the one before it wrote, so they take turns in two rooms. */
static GString *other_room(rn_value *value)
{
    GString **room = &value->rooms[value->steps++ % 2];
    if (!*room)
        *room = g_string_new(NULL);
    return *room;
}

char *rn_spelling_room(rn_value *value, size_t size)
{
    GString *room = other_room(value);
    if (room->allocated_len <= size)
        g_string_set_size(room, size);
    return room->str;
}

struct rn_readings *rn_spelling_readings(rn_value *value)
{
    if (!value->readings) {
        value->readings = g_new(struct rn_readings, 1);
        value->readings->room = g_string_new(NULL);
    }
    g_string_truncate(value->readings->room, 0);
    return value->readings;
}

static void append_case_folded(GString *out, const uint8_t *valid, size_t size, uninorm_t form)
{
    uint8_t buffer[2048];
    size_t folded_size = sizeof buffer;
    uint8_t *folded = u8_casefold(valid, size, NULL, form, buffer, &folded_size);
    if (!folded)
        g_error("out of memory");
    g_string_append_len(out, (const char *)folded, (gssize)folded_size);
    if (folded != buffer)
        free(folded);
}

static void fold_unicode(rn_value *value, uninorm_t form)
{
    GString *out = g_string_truncate(other_room(value), 0);
    const uint8_t *next = (const uint8_t *)value->text.data;
    const uint8_t *end = next + value->text.size;
    while (next < end) {
        const uint8_t *invalid = u8_check(next, (size_t)(end - next));
        const uint8_t *valid_end = invalid ? invalid : end;
        if (valid_end > next)
            append_case_folded(out, next, (size_t)(valid_end - next), form);
        if (!invalid)
            break;
        g_string_append_c(out, (char)*invalid);
        next = invalid + 1;
    }
    value->text = (ration_text){out->str, out->len};
}

/* Returns whether the text was ASCII. */
static bool ignore_case(rn_value *value, uninorm_t form)
{
    const unsigned char *bytes = (const unsigned char *)value->text.data;
    size_t size = value->text.size;
    unsigned all_bits = 0;
    bool has_upper = false;
    for (size_t i = 0; i < size; i++) {
        all_bits |= bytes[i];
        has_upper |= (unsigned char)(bytes[i] - 'A') < 26;
    }
    if (all_bits >= 0x80) {
        fold_unicode(value, form);
        return false;
    }
    if (has_upper) {
        char *lower = rn_spelling_room(value, size);
        for (size_t i = 0; i < size; i++)
            lower[i] = (char)((unsigned char)(bytes[i] - 'A') < 26 ? bytes[i] | 0x20 : bytes[i]);
        value->text.data = lower;
    }
    return true;
}

static ration_text trim_unicode(ration_text text)
{
    const uint8_t *start = (const uint8_t *)text.data;
    const uint8_t *end = start + text.size;
    ucs4_t character;
    while (start < end) {
        int size = u8_mbtouc(&character, start, (size_t)(end - start));
        if (!uc_is_property_white_space(character))
            break;
        start += size;
    }
    while (start < end) {
        const uint8_t *last = u8_prev(&character, end, start);
        if (!last || !uc_is_property_white_space(character))
            break;
        end = last;
    }
    return (ration_text){(const char *)start, (size_t)(end - start)};
}

void rn_spelling_fold(rn_value *value)
{
    bool is_ascii = ignore_case(value, UNINORM_NFKC);
    value->text = is_ascii ? rn_text_trim(value->text) : trim_unicode(value->text);
}

void rn_spelling_ignore_case(rn_value *value)
{
    ignore_case(value, NULL);
}
