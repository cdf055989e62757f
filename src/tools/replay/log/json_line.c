#include "tools/replay/log/json_line.h"

#include "tools/replay/log/times.h"
#include "util/text/append.h"

#include <limits.h>

#define LONG_DIGITS 19
#define MOST_DECIMALS 6

static const rn_json_rules rules = {.max_depth = 2048,
                                    .max_containers = UINT_MAX,
                                    .max_top_count = UINT_MAX,
                                    .allows_duplicates = true};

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
 * unsigned 64-bit id is too large for an integer, so it becomes a string. Python writes NaN,
 * and a format typed by hand may end in a comma. */
static const rn_json *load_mended(ration_text line, fields *found)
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
    return rn_json_read(&found->json, text_of_buffer(mended), &rules);
}

/* Whether it would come back from a double digit for digit, as millionths do up to 8 * 10^9. */
static bool is_short_real(ration_text real)
{
    size_t whole = rn_text_before(real, '.').size;
    if (whole == real.size || real.size - whole > 1 + MOST_DECIMALS)
        return false;
    for (size_t i = whole + 1; i < real.size; i++) {
        if (!g_ascii_isdigit(real.data[i]))
            return false;
    }
    return whole < strlen("8000000000") || (whole == strlen("8000000000") && *real.data < '8');
}

/* To the microsecond, with no zeros at the end, which would pass for precision. */
static void append_real(GString *text, const rn_json *value)
{
    if (is_short_real(value->text))
        text_append_bytes(text, value->text.data, value->text.size);
    else
        g_string_append_printf(text, "%.*f", MOST_DECIMALS, rn_json_number(value));
    while (text->str[text->len - 1] == '0')
        g_string_truncate(text, text->len - 1);
    if (text->str[text->len - 1] == '.')
        g_string_truncate(text, text->len - 1);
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

/* OTLP writes {"stringValue": "a"}, and a list as {"arrayValue": {"values": [...]}}. */
static const rn_json *otlp_content(const rn_json *value)
{
    return rn_json_members(value);
}

/* `item` and, if there is a separator, those after it. */
static ration_text joined(const rn_json *item, bool is_otlp, const char *separator, fields *found)
{
    GString *text = g_string_truncate(found->scratch, 0);
    for (const char *before = ""; item && before; item = rn_json_next(item)) {
        const rn_json *scalar = is_otlp ? otlp_content(item) : item;
        if (!scalar)
            continue;
        text_append(text, before);
        if (scalar->type == RN_JSON_REAL)
            append_real(text, scalar);
        else
            text_append_bytes(text, scalar->text.data, scalar->text.size);
        before = separator;
    }
    return (ration_text){fields_keep(found, text_of_buffer(text)), text->len};
}

static ration_text text_of(const rn_json *value, const char *separator, fields *found)
{
    if (value->type == RN_JSON_LIST && value->count != 1)
        return joined(rn_json_first(value), false, separator, found);
    if (value->type == RN_JSON_LIST)
        value = rn_json_first(value);
    return value->type == RN_JSON_REAL ? joined(value, false, NULL, found) : value->text;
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

static bool is_traefiks(const rn_json *object)
{
    return rn_json_get(object, "ClientHost") || rn_json_get(object, "ClientAddr") ||
           rn_json_get(object, "RequestPath") || rn_json_get(object, "StartUTC");
}

static inline bool take_prefix(ration_text *name, const char *prefix)
{
    size_t size = strlen(prefix);
    if (name->size < size || memcmp(name->data, prefix, size) != 0)
        return false;
    *name = rn_text_after(*name, size);
    return true;
}

/* The object whose members are being put. */
typedef struct holder {
    bool holds_headers;
    bool is_traefiks;
} holder;

static logged_header header_in(holder object, ration_text name)
{
    if (object.holds_headers || take_prefix(&name, "http.request.header.") ||
        take_prefix(&name, "http.request.headers."))
        return (logged_header){name, false};
    if (object.is_traefiks && take_prefix(&name, "request_"))
        return (logged_header){name, true};
    return (logged_header){0};
}

static void put_value(const walk *way, const rn_json *value, bool is_otlp_list,
                      logged_header header)
{
    for (const field_use *use = g_hash_table_lookup(way->words->uses, way->found->name->str); use;
         use = use->next) {
        field_use one = *use;
        if (header.name.data)
            one.rank = vocabulary_header_rank(use, header.name);
        if (one.rank == FIELD_RANK_NONE || (header.is_among_own && use->origin == NAMED_BY_CUSTOM))
            continue;
        const char *separator = list_separator(way->words, use->role);
        ration_text text = is_otlp_list ? joined(rn_json_items(value), true, separator, way->found)
                                        : text_of(value, separator, way->found);
        if (times_set_aside(way->found, use, text))
            continue;
        if (way->is_wrapped)
            fields_offer_one(way->found, &one, text);
        else
            fields_put_one(way->found, &one, text);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): the rules bound the depth
static void put_all(const walk *way, const rn_json *whole, logged_header header)
{
    GString *path = way->found->name;
    size_t start = path->len;
    if (whole->type == RN_JSON_OBJECT) {
        holder object = {start && (g_str_has_suffix(path->str, "headers") ||
                                   g_str_has_suffix(path->str, "header")),
                         is_traefiks(whole)};
        for (const rn_json *member = rn_json_first(whole); member; member = rn_json_next(member)) {
            vocabulary_append_normal(g_string_truncate(path, start), member->name);
            put_all(way, member, header_in(object, member->name));
        }
        return;
    }
    put_value(way, whole, false, header);
    const rn_json *item = way->words->mappings->len ? rn_json_first(whole) : NULL;
    for (size_t i = 0; item; i++, item = rn_json_next(item)) {
        text_append_number(g_string_truncate(path, start), i);
        put_all(way, item, (logged_header){0});
    }
}

/* OTLP's attributes are a list of {"key": ..., "value": ...}. */
static void put_otlp_attributes(const walk *way, const rn_json *list)
{
    for (const rn_json *pair = rn_json_first(list); pair; pair = rn_json_next(pair)) {
        const char *name = rn_json_string(rn_json_get(pair, "key"));
        const rn_json *content = otlp_content(rn_json_get(pair, "value"));
        if (!name || !content)
            continue;
        const rn_json *values = rn_json_get(content, "values");
        vocabulary_append_normal(g_string_truncate(way->found->name, 0), ration_text_of(name));
        put_value(way, values ? values : content, values != NULL,
                  header_in((holder){0}, ration_text_of(name)));
    }
}

/* Clouds, log stores and logging libraries keep a program's own fields in one of these, and some in
 * two. Those fields count as if they stood at the top, behind any that do. */
// NOLINTNEXTLINE(misc-no-recursion): the rules bound the depth
static void put_wrapped(const walk *way, const rn_json *object)
{
    static const char *const wrappers[] = {
        "properties", "Properties", "jsonPayload", "attributes", "Attributes",
        "_source",    "result",     "fields",      "meta",       "log_processed",
        "content",    "message",    "@message"};
    for (const rn_json *member = rn_json_first(object); member; member = rn_json_next(member)) {
        for (size_t i = 0; member->type == RN_JSON_OBJECT && i < G_N_ELEMENTS(wrappers); i++) {
            if (strcmp(member->name.data, wrappers[i]) != 0)
                continue;
            g_string_truncate(way->found->name, 0);
            put_all(way, member, (logged_header){0});
            put_wrapped(way, member);
        }
        if (member->type == RN_JSON_LIST && rn_text_is(member->name, "attributes"))
            put_otlp_attributes(way, member);
    }
}

/* Caddy describes a request in its warnings and errors too, and logs calls to its own API.
 * pino-http adds the request to whatever is logged while it runs, and the response only at its end.
 */
static bool is_own_message(const vocabulary *words, const rn_json *object, const fields *found)
{
    static const char *const own_loggers[] = {"http.log.error", "http.handlers.", "admin.api"};
    const char *logger = rn_json_string(rn_json_get(object, "logger"));
    for (size_t i = 0; logger && i < G_N_ELEMENTS(own_loggers); i++) {
        if (g_str_has_prefix(logger, own_loggers[i]))
            return true;
    }
    if (rn_json_get(rn_json_get(object, "req"), "id") && rn_json_get(object, "pid"))
        return !rn_json_get(object, "res");
    return fields_evidence(found, words) == EVIDENCE_NONE &&
           (rn_json_get(object, "msg") || rn_json_get(object, "message"));
}

const rn_json *json_line_load(ration_text line, fields *found)
{
    if (line.size == 0 || line.data[0] != '{')
        return NULL;
    const rn_json *object = rn_json_read(&found->json, line, &rules);
    return object ? object : load_mended(line, found);
}

ration_text json_line_text(const rn_json *value, fields *found)
{
    return value ? text_of(value, ", ", found) : ration_text_of("");
}

void json_line_put(const vocabulary *words, const rn_json *object, fields *found)
{
    g_string_truncate(found->name, 0);
    put_all(&(walk){words, found, false}, object, (logged_header){0});
    put_wrapped(&(walk){words, found, true}, object);
}

bool json_line_read(const vocabulary *words, ration_text line, fields *found)
{
    const rn_json *object = json_line_load(line, found);
    if (!object)
        return false;
    json_line_put(words, object, found);
    return !is_own_message(words, object, found);
}
