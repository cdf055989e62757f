#include "tools/replay/log/json_line.h"

#include "tools/replay/log/times.h"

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

static const char *mend_not_a_number(GString *mended, const char *at)
{
    g_string_append(mended, "null");
    return at + strspn(at, "-NaInfity");
}

/* nginx leaves bytes that are not UTF-8 as they are, and without escape=json writes \x22. A trace's
 * unsigned 64-bit id is too large for jansson, so it becomes a string. Python writes NaN,
 * and a format typed by hand may end in a comma. */
static json_t *load_mended(ration_text line)
{
    g_autofree char *valid = g_utf8_make_valid(line.data, (gssize)line.size);
    g_autoptr(GString) mended = g_string_new(NULL);
    for (const char *at = valid; *at;) {
        if (*at == '"')
            at = mend_string(mended, at);
        else if (*at == ',' && strchr("}]", at[1 + strspn(at + 1, " \t\r\n")]))
            at++;
        else if (g_str_has_prefix(at, "NaN") || g_str_has_prefix(at + (*at == '-'), "Infinity"))
            at = mend_not_a_number(mended, at);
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

typedef struct walk {
    const vocabulary *words;
    fields *found; /* whose `name` is the path so far */
    bool is_wrapped;
} walk;

/* The part of a member's name that a client chose, by sending a header of that name. */
typedef struct logged_header {
    ration_text name;  /* its data is NULL for any other member */
    bool is_among_own; /* nothing but its prefix sets it apart from the server's own fields */
} logged_header;

static bool is_traefiks(const json_t *object)
{
    static const char *const own[] = {"ClientHost", "ClientAddr", "RequestPath", "StartUTC"};
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++) {
        if (json_object_get(object, own[i]))
            return true;
    }
    return false;
}

static logged_header header_in(const json_t *object, const char *name, bool holds_headers)
{
    static const char *const flat_prefixes[] = {"http.request.header.", "http.request.headers."};
    if (holds_headers)
        return (logged_header){ration_text_of(name), false};
    if (g_str_has_prefix(name, "request_") && is_traefiks(object))
        return (logged_header){ration_text_of(name + strlen("request_")), true};
    for (size_t i = 0; *name == 'h' && i < G_N_ELEMENTS(flat_prefixes); i++) {
        if (g_str_has_prefix(name, flat_prefixes[i]))
            return (logged_header){ration_text_of(name + strlen(flat_prefixes[i])), false};
    }
    return (logged_header){0};
}

static void put_value(const walk *way, const json_t *value, logged_header header)
{
    for (const field_use *use = g_hash_table_lookup(way->words->uses, way->found->name->str); use;
         use = use->next) {
        field_use one = *use;
        if (header.name.data)
            one.rank = vocabulary_header_rank(use, header.name);
        if (one.rank == FIELD_RANK_NONE || (header.is_among_own && use->origin == NAMED_BY_CUSTOM))
            continue;
        ration_text text = text_of(value, list_separator(way->words, use->role), way->found);
        if (times_set_aside(way->found, use, text))
            continue;
        if (way->is_wrapped)
            fields_offer_one(way->found, &one, text);
        else
            fields_put_one(way->found, &one, text);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): jansson bounds the depth
static void put_all(const walk *way, json_t *whole, logged_header header)
{
    GString *path = way->found->name;
    size_t start = path->len;
    const char *name;
    json_t *value;
    if (json_is_object(whole)) {
        bool holds_headers =
            g_str_has_suffix(path->str, "headers") || g_str_has_suffix(path->str, "header");
        json_object_foreach(whole, name, value)
        {
            vocabulary_append_normal(g_string_truncate(path, start), ration_text_of(name));
            put_all(way, value, header_in(whole, name, holds_headers));
        }
        return;
    }
    put_value(way, whole, header);
    for (size_t i = 0; way->words->mappings->len && i < json_array_size(whole); i++) {
        g_string_append_printf(g_string_truncate(path, start), "%zu", i);
        put_all(way, json_array_get(whole, i), (logged_header){0});
    }
}

/* OTLP writes {"stringValue": "a"}, and a list as {"arrayValue": {"values": [...]}}. */
static json_t *otlp_content(json_t *value)
{
    return json_object_iter_value(json_object_iter(value));
}

/* OTLP's attributes are a list of {"key": ..., "value": ...}. */
static void put_otlp_attributes(const walk *way, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *pair = json_array_get(list, i);
        const char *name = json_string_value(json_object_get(pair, "key"));
        json_t *content = otlp_content(json_object_get(pair, "value"));
        if (!name || !content)
            continue;
        const json_t *values = json_object_get(content, "values");
        json_t *plain = values ? json_array() : json_incref(content);
        for (size_t j = 0; j < json_array_size(values); j++)
            json_array_append(plain, otlp_content(json_array_get(values, j)));
        vocabulary_append_normal(g_string_truncate(way->found->name, 0), ration_text_of(name));
        put_value(way, plain, header_in(NULL, name, false));
        json_decref(plain);
    }
}

/* Clouds, log stores and logging libraries keep a program's own fields in one of these, and some in
 * two. Those fields count as if they stood at the top, behind any that do. */
// NOLINTNEXTLINE(misc-no-recursion): jansson bounds the depth
static void put_wrapped(const walk *way, json_t *object)
{
    static const char *const wrappers[] = {
        "properties", "Properties", "jsonPayload", "attributes", "Attributes",
        "_source",    "result",     "fields",      "meta",       "log_processed",
        "content",    "message",    "@message"};
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value)
    {
        for (size_t i = 0; json_is_object(value) && i < G_N_ELEMENTS(wrappers); i++) {
            if (strcmp(name, wrappers[i]) != 0)
                continue;
            g_string_truncate(way->found->name, 0);
            put_all(way, value, (logged_header){0});
            put_wrapped(way, value);
        }
        if (json_is_array(value) && strcmp(name, "attributes") == 0)
            put_otlp_attributes(way, value);
    }
}

/* Caddy describes a request in its warnings and errors too, and logs calls to its own API.
 * pino-http adds the request to whatever is logged while it runs, and the response only at its end.
 */
static bool is_own_message(const vocabulary *words, const json_t *object, const fields *found)
{
    static const char *const own_loggers[] = {"http.log.error", "http.handlers.", "admin.api"};
    const char *logger = json_string_value(json_object_get(object, "logger"));
    for (size_t i = 0; logger && i < G_N_ELEMENTS(own_loggers); i++) {
        if (g_str_has_prefix(logger, own_loggers[i]))
            return true;
    }
    if (json_object_get(json_object_get(object, "req"), "id") && json_object_get(object, "pid"))
        return !json_object_get(object, "res");
    return fields_evidence(found, words) == EVIDENCE_NONE &&
           (json_object_get(object, "msg") || json_object_get(object, "message"));
}

json_t *json_line_load(ration_text line)
{
    if (line.size == 0 || line.data[0] != '{')
        return NULL;
    json_t *object = json_loadb(line.data, line.size, LOAD_FLAGS, NULL);
    return object ? object : load_mended(line);
}

ration_text json_line_text(const json_t *value, fields *found)
{
    return text_of(value, ", ", found);
}

void json_line_put(const vocabulary *words, json_t *object, fields *found)
{
    g_string_truncate(found->name, 0);
    put_all(&(walk){words, found, false}, object, (logged_header){0});
    put_wrapped(&(walk){words, found, true}, object);
}

bool json_line_read(const vocabulary *words, ration_text line, fields *found)
{
    json_t *object = json_line_load(line);
    if (!object)
        return false;
    json_line_put(words, object, found);
    bool is_request = !is_own_message(words, object, found);
    json_decref(object);
    return is_request;
}
