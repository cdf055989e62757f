#include "policy/value.h"

#include <unicase.h>
#include <unictype.h>
#include <unistr.h>

/* Goes before a text that could be mistaken for an address's bytes. */
#define NOT_AN_ADDRESS 0xfd

/* Each step reads what the one before it wrote, so they take turns in two rooms. */
static GString *other_room(rn_value *value)
{
    GString **room = &value->rooms[value->steps++ % 2];
    if (!*room)
        *room = g_string_new(NULL);
    return *room;
}

static char *next_room(rn_value *value, size_t size)
{
    GString *room = other_room(value);
    if (room->allocated_len <= size)
        g_string_set_size(room, size);
    return room->str;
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
        char *lower = next_room(value, size);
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

static void fold(rn_value *value)
{
    bool is_ascii = ignore_case(value, UNINORM_NFKC);
    value->text = is_ascii ? rn_text_trim(value->text) : trim_unicode(value->text);
}

static void normalise_ip(rn_value *value)
{
    value->is_address = rn_address_parse(value->text, &value->address);
    if (value->is_address) {
        value->text = rn_address_bytes(&value->address);
    } else if ((unsigned char)value->text.data[0] >= NOT_AN_ADDRESS) {
        char *marked = next_room(value, value->text.size + 1);
        marked[0] = (char)NOT_AN_ADDRESS;
        memcpy(marked + 1, value->text.data, value->text.size);
        value->text = (ration_text){marked, value->text.size + 1};
    }
}

static void normalise_host(rn_value *value)
{
    ration_text host = value->text;
    const char *colon = memrchr(host.data, ':', host.size);
    size_t before = colon ? (size_t)(colon - host.data) : 0;
    /* In an IPv6 address, only a colon after the bracket starts a port. */
    if (before > 0 && (colon[-1] == ']' || !memchr(host.data, ':', before)))
        host.size = before;
    if (host.size > 1 && host.data[host.size - 1] == '.')
        host.size--;
    value->text = host;
    ignore_case(value, NULL);
}

static void percent_decode(rn_value *value)
{
    ration_text path = value->text;
    char *decoded = next_room(value, path.size);
    size_t size = 0;
    for (size_t i = 0; i < path.size; i++) {
        char byte = path.data[i];
        if (byte == '%' && i + 2 < path.size && g_ascii_isxdigit(path.data[i + 1]) &&
            g_ascii_isxdigit(path.data[i + 2])) {
            byte = (char)(g_ascii_xdigit_value(path.data[i + 1]) * 16 +
                          g_ascii_xdigit_value(path.data[i + 2]));
            i += 2;
        }
        decoded[size++] = byte;
    }
    value->text = (ration_text){decoded, size};
}

/* Drops empty and `.` segments, and resolves `..` if asked. Returns whether there was a `..`. */
static bool tidy_segments(rn_value *value, bool resolve)
{
    ration_text rest = value->text;
    char *path = next_room(value, rest.size);
    size_t root = rest.data[0] == '/';
    size_t size = root;
    bool climbs = false;
    path[0] = '/';
    while (rest.size > 0) {
        ration_text segment = rn_text_before(rest, '/');
        rest = rn_text_after(rest, MIN(segment.size + 1, rest.size));
        bool is_parent = rn_text_is(segment, "..");
        climbs |= is_parent;
        if (is_parent && resolve) {
            while (size > root && path[--size] != '/')
                continue;
        } else if (segment.size > 0 && !rn_text_is(segment, ".")) {
            if (size > root)
                path[size++] = '/';
            memcpy(path + size, segment.data, segment.size);
            size += segment.size;
        }
    }
    if (size == 0)
        path[size++] = '/';
    value->text = (ration_text){path, size};
    return climbs;
}

static void normalise_path(rn_value *value)
{
    /* One pass finds the end of the path, and that most paths need nothing more. */
    enum {
        END = 1,
        ESCAPE = 2,
        SLASH = 4,
        DOT = 8,
        CASED = 16
    };
    static const uint8_t classes[256] = {
        ['?'] = END, ['#'] = END,           ['%'] = ESCAPE,         ['/'] = SLASH,
        ['.'] = DOT, ['A' ... 'Z'] = CASED, [0x80 ... 0xff] = CASED};
    unsigned seen = 0;
    unsigned after_slash = 0;
    unsigned previous = 0;
    size_t size = 0;
    for (; size < value->text.size; size++) {
        unsigned class = classes[(unsigned char)value->text.data[size]];
        if (class == END)
            break;
        seen |= class;
        after_slash |= previous == SLASH ? class : 0;
        previous = class;
    }
    value->text.size = size;
    if (size == 0)
        return;
    bool is_tidy = !(seen & ESCAPE) && !(after_slash & (SLASH | DOT)) &&
                   value->text.data[0] != '.' && (previous != SLASH || size == 1);
    if (seen & ESCAPE)
        percent_decode(value);
    if (seen & (ESCAPE | CASED))
        ignore_case(value, NULL);
    if (!is_tidy && tidy_segments(value, false)) {
        value->unresolved = value->text;
        tidy_segments(value, true);
    }
}

void rn_value_normalise(rn_value *value, const rn_attribute *attribute)
{
    value->steps = 0;
    if (attribute->fold)
        fold(value);
    if (value->text.size == 0)
        return;
    if (attribute->kind == RN_ATTRIBUTE_IP)
        normalise_ip(value);
    else if (attribute->kind == RN_ATTRIBUTE_PATH)
        normalise_path(value);
    else if (attribute->kind == RN_ATTRIBUTE_HOST)
        normalise_host(value);
    else if (attribute->kind == RN_ATTRIBUTE_METHOD)
        ignore_case(value, NULL);
}

void rn_value_clear(rn_value *value)
{
    for (size_t i = 0; i < G_N_ELEMENTS(value->rooms); i++) {
        if (value->rooms[i])
            g_string_free(value->rooms[i], TRUE);
    }
}
