#include "tools/replay/log/json_line.h"

#include <jansson.h>

#define LOAD_FLAGS JSON_ALLOW_NUL
#define LONG_DIGITS 19

/* These append the string or the number at `at`, and give what follows it. */

static const char *mend_string(GString *mended, const char *at)
{
    g_string_append_c(mended, *at++);
    for (; *at && *at != '"'; at++) {
        g_string_append_c(mended, *at);
        if (at[0] != '\\' || !at[1])
            continue;
        if (*++at == 'x')
            g_string_append(mended, "u00");
        else
            g_string_append_c(mended, *at);
    }
    g_string_append(mended, *at ? "\"" : "");
    return at + (*at != '\0');
}

static const char *mend_number(GString *mended, const char *at)
{
    size_t size = strspn(at, "0123456789+-.eE");
    bool is_long = size >= LONG_DIGITS && strspn(at, "0123456789-") == size;
    g_string_append_printf(mended, is_long ? "\"%.*s\"" : "%.*s", (int)size, at);
    return at + size;
}

/* nginx leaves bytes that are not UTF-8 as they are, and without escape=json writes \x22. A trace's
 * unsigned 64-bit id is too large for jansson, so it becomes a string. */
static json_t *load_mended(ration_text line)
{
    g_autofree char *valid = g_utf8_make_valid(line.data, (gssize)line.size);
    g_autoptr(GString) mended = g_string_new(NULL);
    for (const char *at = valid; *at;) {
        if (*at == '"')
            at = mend_string(mended, at);
        else if (g_ascii_isdigit(*at) || *at == '-')
            at = mend_number(mended, at);
        else
            g_string_append_c(mended, *at++);
    }
    return json_loadb(mended->str, mended->len, LOAD_FLAGS, NULL);
}

/* To the microsecond, with no zeros at the end, which would pass for precision. */
static void append_real(GString *text, double value)
{
    g_string_append_printf(text, "%.6f", value);
    while (text->str[text->len - 1] == '0')
        g_string_truncate(text, text->len - 1);
    if (text->str[text->len - 1] == '.')
        g_string_truncate(text, text->len - 1);
}

static void append_scalar(GString *text, const json_t *value)
{
    if (json_is_string(value))
        g_string_append_len(text, json_string_value(value), (gssize)json_string_length(value));
    else if (json_is_integer(value))
        g_string_append_printf(text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        append_real(text, json_real_value(value));
    else if (json_is_boolean(value))
        g_string_append(text, json_is_true(value) ? "true" : "false");
}

/* A list is a header that was sent several times, and is read as proxy auth would read it. NULL if
 * only the first counts. */
static const char *list_separator(const vocabulary *words, size_t role)
{
    if (role < ROLE_ATTRIBUTES)
        return role == ROLE_COOKIES ? "; " : ", ";
    const rn_attribute *attribute = words->attributes->pdata[role - ROLE_ATTRIBUTES];
    return attribute->header ? NULL : ", ";
}

static ration_text text_of(const json_t *value, const char *separator, fields *found)
{
    GString *text = g_string_truncate(found->scratch, 0);
    append_scalar(text, json_is_array(value) ? json_array_get(value, 0) : value);
    for (size_t i = 1; separator && i < json_array_size(value); i++)
        append_scalar(g_string_append(text, separator), json_array_get(value, i));
    return (ration_text){fields_keep(found, (ration_text){text->str, text->len}), text->len};
}

static void put_value(const vocabulary *words, const char *name, const json_t *value, fields *found)
{
    for (const field_use *use = g_hash_table_lookup(words->uses, name); use; use = use->next)
        fields_put_one(found, use, text_of(value, list_separator(words, use->role), found));
}

// NOLINTNEXTLINE(misc-no-recursion): jansson bounds the depth
static void put_object(const vocabulary *words, json_t *object, GString *path, fields *found)
{
    size_t start = path->len;
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value)
    {
        vocabulary_append_normal(g_string_truncate(path, start), name);
        if (json_is_object(value))
            put_object(words, value, g_string_append_c(path, '_'), found);
        else
            put_value(words, path->str, value, found);
    }
}

/* Caddy describes a request in its warnings and errors too, and logs calls to its own API. */
static bool is_own_message(const json_t *object, const fields *found)
{
    static const char *const own_loggers[] = {"http.log.error", "http.handlers.", "admin.api"};
    const char *logger = json_string_value(json_object_get(object, "logger"));
    for (size_t i = 0; logger && i < G_N_ELEMENTS(own_loggers); i++) {
        if (g_str_has_prefix(logger, own_loggers[i]))
            return true;
    }
    for (size_t role = 0; role < found->count; role++) {
        if (role != ROLE_TIME && role != ROLE_DATE && fields_get(found, role).size)
            return false;
    }
    return json_object_get(object, "msg") || json_object_get(object, "message");
}

bool json_line_read(const vocabulary *words, ration_text line, fields *found)
{
    if (line.size == 0 || line.data[0] != '{')
        return false;
    json_t *object = json_loadb(line.data, line.size, LOAD_FLAGS, NULL);
    if (!object && !(object = load_mended(line)))
        return false;
    put_object(words, object, g_string_truncate(found->name, 0), found);
    bool is_request = !is_own_message(object, found);
    json_decref(object);
    return is_request;
}
