#include "policy/path.h"

#include "core/base/arithmetic.h"
#include "policy/spelling.h"

/* The byte that an escape at `index` stands for, or -1. */
static int escaped_at(ration_text text, size_t index)
{
    const char *at = text.data + index;
    if (*at != '%' || index + 2 >= text.size || !g_ascii_isxdigit(at[1]) ||
        !g_ascii_isxdigit(at[2]))
        return -1;
    return g_ascii_xdigit_value(at[1]) * 16 + g_ascii_xdigit_value(at[2]);
}

unsigned rn_path_oddities(ration_text path)
{
    unsigned found = 0;
    for (size_t i = 0, dots = 0; i < path.size; i++) {
        int escaped = escaped_at(path, i), byte = escaped < 0 ? path.data[i] : escaped;
        i += escaped < 0 ? 0 : 2;
        dots = byte == '.' ? dots + 1 : 0;
        found |= (escaped == '/' ? RN_PATH_ENCODED_SLASH : 0U) |
                 (byte == '\\' ? RN_PATH_BACKSLASH : 0U) | (byte == ';' ? RN_PATH_PARAMETERS : 0U) |
                 (dots == 2 ? RN_PATH_PARENT : 0U);
    }
    if (found & RN_PATH_PARAMETERS && found & (RN_PATH_ENCODED_SLASH | RN_PATH_BACKSLASH))
        found |= RN_PATH_EARLY_PARAMETERS;
    return found;
}

ration_text rn_path_take_host(ration_text *target)
{
    size_t start = 0;
    while (start < target->size && g_ascii_isalpha(target->data[start]))
        start++;
    if (!start || target->size - start < 3 || memcmp(target->data + start, "://", 3) != 0)
        return (ration_text){0};
    ration_text host = {target->data + start + 3, 0};
    *target = rn_text_after(*target, start + 3);
    while (host.size < target->size && !rn_is_one_of(host.data[host.size], "/\\?#"))
        host.size++;
    *target = rn_text_after(*target, host.size);
    const char *user_end = memrchr(host.data, '@', host.size);
    return user_end ? rn_text_after(host, (size_t)(user_end + 1 - host.data)) : host;
}

static void strip_parameters(rn_value *value)
{
    ration_text path = value->text;
    char *kept = rn_spelling_room(value, path.size);
    size_t size = 0;
    bool is_parameter = false;
    for (size_t i = 0; i < path.size; i++) {
        is_parameter = path.data[i] == ';' || (is_parameter && path.data[i] != '/');
        if (!is_parameter)
            kept[size++] = path.data[i];
    }
    value->text = (ration_text){kept, size};
}

static void decode(rn_value *value, unsigned acted_on)
{
    ration_text path = value->text;
    char *decoded = rn_spelling_room(value, path.size);
    size_t size = 0;
    for (size_t i = 0; i < path.size; i++) {
        int escaped = escaped_at(path, i), byte = (unsigned char)path.data[i];
        if (escaped >= 0 && (escaped != '/' || acted_on & RN_PATH_ENCODED_SLASH)) {
            byte = escaped;
            i += 2;
        }
        decoded[size++] = (char)(byte == '\\' && acted_on & RN_PATH_BACKSLASH ? '/' : byte);
    }
    value->text = (ration_text){decoded, size};
}

/* Drops empty and `.` segments, and resolves `..` if asked. */
static void tidy_segments(rn_value *value, bool resolve)
{
    ration_text rest = value->text;
    char *path = rn_spelling_room(value, rest.size + 1);
    size_t root = rest.size && rest.data[0] == '/';
    size_t size = root;
    path[0] = '/';
    while (rest.size > 0) {
        ration_text segment = rn_text_before(rest, '/');
        rest = rn_text_after(rest, MIN(segment.size + 1, rest.size));
        if (resolve && rn_text_is(segment, "..")) {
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
}

static void read_one_way(rn_value *value, unsigned acted_on)
{
    if (acted_on & RN_PATH_EARLY_PARAMETERS)
        strip_parameters(value);
    decode(value, acted_on);
    if (acted_on & RN_PATH_PARAMETERS)
        strip_parameters(value);
    rn_spelling_ignore_case(value);
    tidy_segments(value, acted_on & RN_PATH_PARENT);
}

/* The room may move, so only the sizes are kept for now. They follow the path as it came. */
static void add_reading(rn_value *value, size_t start)
{
    struct rn_readings *all = value->readings;
    for (size_t i = 0; i < value->reading_count; start += all->texts[i++].size) {
        if (rn_text_equal((ration_text){all->room->str + start, all->texts[i].size}, value->text))
            return;
    }
    all->texts[value->reading_count++].size = value->text.size;
    g_string_append_len(all->room, value->text.data, (gssize)value->text.size);
}

RN_NEVER_INLINE void read_every_way(rn_value *value)
{
    ration_text whole = value->text, path = whole;
    bool is_url = rn_path_take_host(&path).data;
    unsigned oddities = rn_path_oddities(path) & ~value->literal;
    if (!is_url && !oddities) {
        read_one_way(value, 0);
        return;
    }
    struct rn_readings *all = rn_spelling_readings(value);
    g_string_append_len(all->room, whole.data, (gssize)whole.size);
    for (unsigned acted_on = oddities;; acted_on = (acted_on - 1) & oddities) {
        value->text = (ration_text){all->room->str + whole.size - path.size, path.size};
        read_one_way(value, acted_on);
        add_reading(value, whole.size);
        if (!acted_on)
            break;
    }
    if (is_url) {
        value->text = (ration_text){all->room->str, whole.size};
        read_one_way(value, 0);
        add_reading(value, whole.size);
    }
    for (size_t i = 0, start = whole.size; i < value->reading_count; start += all->texts[i++].size)
        all->texts[i].data = all->room->str + start;
    value->text = all->texts[0];
}

void rn_path_read(rn_value *value)
{
    /* One pass finds the end of the path, and that most paths need nothing more. */
    enum {
        END = 1,
        ODD = 2,
        CASED = 4,
        ODD_AFTER_SLASH = 8,
        SLASH = 2 * ODD_AFTER_SLASH
    };
    static const uint8_t classes[256] = {['?'] = END,
                                         ['#'] = END,
                                         ['%'] = ODD,
                                         [';'] = ODD,
                                         ['\\'] = ODD,
                                         ['/'] = SLASH | ODD_AFTER_SLASH,
                                         ['.'] = ODD_AFTER_SLASH,
                                         ['A' ... 'Z'] = CASED,
                                         [0x80 ... 0xff] = CASED};
    unsigned seen = 0;
    unsigned pairs = 0;
    unsigned previous = 0;
    size_t size = 0;
    for (; size < value->text.size; size++) {
        unsigned class = classes[(unsigned char)value->text.data[size]];
        if (class == END)
            break;
        seen |= class;
        pairs |= previous / 2 & class;
        previous = class;
    }
    value->text.size = size;
    if (size == 0)
        return;
    if (seen & ODD || pairs & ODD_AFTER_SLASH || value->text.data[0] == '.' ||
        (previous & SLASH && size > 1))
        read_every_way(value);
    else if (seen & CASED)
        rn_spelling_ignore_case(value);
}
