#include "tools/replay/log/advice.h"

#include "tools/replay/log/formats.h"
#include "tools/replay/log/json_line.h"
#include "tools/replay/log/times.h"
#include "tools/replay/log/words.h"
#include "util/csv/reader.h"
#include "util/quantity/quantity.h"

#define YEAR_2001_US (INT64_C(1000000000) * RN_SECOND_US)
#define YEAR_2100_US (INT64_C(4102444800) * RN_SECOND_US)
#define METHOD "(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)"

/* ---- What a value looks like ---- */

static bool has_form(const char *expression, const char *value)
{
    return g_regex_match_simple(expression, value, G_REGEX_RAW, 0);
}

/* Any small number would pass for a time in 1970. */
static bool is_time(const char *value)
{
    timestamp stamp;
    return times_read(ration_text_of(value), &stamp) && stamp.time_us >= YEAR_2001_US &&
           stamp.time_us < YEAR_2100_US;
}

static bool is_client(const char *value)
{
    return word_is_address(rn_text_before(ration_text_of(value), ','));
}

static bool is_path(const char *value)
{
    return has_form("^(?:/|https?://)\\S*$", value);
}

static bool is_method(const char *value)
{
    return has_form("^" METHOD "$", value);
}

static bool is_request_line(const char *value)
{
    return has_form("^" METHOD " \\S+ HTTP/", value);
}

enum {
    KIND_TIME,
    KIND_IP,
    KIND_REQUEST,
    KIND_METHOD,
    KIND_PATH,
    KIND_COUNT
};

static const struct {
    const char *field;    /* for --field */
    const char *variable; /* for --nginx-format */
    bool (*fits)(const char *value);
} kinds[KIND_COUNT] = {
    [KIND_TIME] = {"time", "time_iso8601", is_time},
    [KIND_IP] = {"ip", "remote_addr", is_client},
    [KIND_REQUEST] = {"request", "request", is_request_line},
    [KIND_METHOD] = {"method", "request_method", is_method},
    [KIND_PATH] = {"path", "request_uri", is_path},
};

/* NULL if a shell or a terminal would not take it as it is. */
static char *as_argument(const char *text)
{
    if (has_form("^[A-Za-z0-9_.@=/-]+\\z", text))
        return g_strdup(text);
    g_autoptr(GString) shown = g_string_new(NULL);
    for (const char *at = text; *at; at++)
        g_string_append_c(shown, strchr("\"\\\t", *at) ? ' ' : *at);
    g_autoptr(GString) escaped = g_string_new(NULL);
    rn_append_escaped(escaped, ration_text_of(shown->str));
    if (!g_string_equal(shown, escaped))
        return NULL;
    g_autofree char *quoted = g_shell_quote(text);
    g_auto(GStrv) pieces = g_strsplit(quoted, "\t", -1);
    return g_strjoinv("'$'\\t''", pieces);
}

/* ---- Named fields: JSON, logfmt and CSV ---- */

typedef struct survey {
    const vocabulary *words;
    char *names[KIND_COUNT]; /* of the first field of each kind */
    bool is_known[KIND_COUNT];
    char *odd_time; /* the value of a field that is named like a time, and is none */
    char *list;     /* the path of an array whose items have times */
} survey;

static void survey_clear(survey *seen)
{
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        g_free(seen->names[kind]);
    g_free(seen->odd_time);
    g_free(seen->list);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(survey, survey_clear)

static void see(survey *seen, const char *name, const char *value)
{
    const field_use *use = vocabulary_find(seen->words, ration_text_of(name));
    bool is_named_time = field_has_role(use, ROLE_TIME) || field_has_role(use, ROLE_DATE);
    if (is_named_time && *value && !seen->odd_time && !is_time(value))
        seen->odd_time = g_strdup(value);
    for (size_t kind = 0; *name && kind < KIND_COUNT; kind++) {
        if (!kinds[kind].fits(value))
            continue;
        seen->is_known[kind] |= use || strcmp(name, kinds[kind].field) == 0;
        if (!seen->names[kind])
            seen->names[kind] = g_strdup(name);
    }
}

static void see_json(survey *seen, const char *path, const rn_json *whole, fields *room);

// NOLINTNEXTLINE(misc-no-recursion): the JSON reader bounds the depth
static void see_list(survey *seen, const char *path, const rn_json *first, fields *room)
{
    g_auto(survey) item = {.words = seen->words};
    see_json(&item, "", first, room);
    if (item.names[KIND_TIME] && !seen->list && has_form("^[A-Za-z0-9_.]+\\z", path))
        seen->list = g_strdup(path);
}

// NOLINTNEXTLINE(misc-no-recursion): the JSON reader bounds the depth
static void see_json(survey *seen, const char *path, const rn_json *whole, fields *room)
{
    if (rn_json_is(rn_json_items(whole), RN_JSON_OBJECT))
        see_list(seen, path, rn_json_items(whole), room);
    else if (whole->type != RN_JSON_OBJECT)
        see(seen, path, fields_keep(room, json_line_text(whole, room)));
    for (const rn_json *member = rn_json_members(whole); member; member = rn_json_next(member)) {
        g_autofree char *inner = g_strconcat(path, *path ? "." : "", member->name.data, NULL);
        see_json(seen, inner, member, room);
    }
}

static bool survey_json(survey *seen, const char *line)
{
    fields room;
    fields_init(&room, seen->words);
    const rn_json *object = json_line_load(ration_text_of(line), &room);
    bool is_json = object != NULL;
    if (is_json)
        see_json(seen, "", object, &room);
    fields_clear(&room);
    return is_json;
}

static bool survey_logfmt(survey *seen, const char *line)
{
    word next;
    for (ration_text rest = ration_text_of(line); word_take(&rest, &next);) {
        if (next.name.size == 0)
            return false;
    }
    for (ration_text rest = ration_text_of(line); word_take(&rest, &next);) {
        g_autofree char *name = g_strndup(next.name.data, next.name.size);
        g_autofree char *value = g_strndup(next.value.data, next.value.size);
        see(seen, name, value);
    }
    return true;
}

/* Headings look like none of the kinds, and have no long numbers. */
static bool survey_csv(survey *seen, const char *headings, const char *row)
{
    g_autofree char *both = g_strconcat(headings, "\n", row, NULL);
    g_auto(rn_csv_reader) reader;
    rn_csv_reader_init(&reader, both);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (has_form("\\d{3}|\\d[.:]\\d", headings) || !rn_csv_next(&reader))
        return false;
    for (guint i = 0; i < reader.cells->len; i++)
        g_ptr_array_add(names, g_strdup(rn_csv_cell(&reader, i).data));
    if (names->len < 2 || !rn_csv_next(&reader) || reader.cells->len != names->len)
        return false;
    for (guint i = 0; i < names->len; i++)
        see(seen, names->pdata[i], rn_csv_cell(&reader, i).data);
    return true;
}

static bool survey_sample(survey *seen, const GPtrArray *samples, guint index)
{
    const char *line = samples->pdata[index];
    return survey_json(seen, line) || survey_logfmt(seen, line) ||
           (index > 0 && survey_csv(seen, samples->pdata[index - 1], line));
}

/* What passes for a name may be a secret: a key in a map, or a cell of a file with no headings. */
static void append_field(GString *flags, const survey *seen, size_t kind, bool hides_text)
{
    if (!seen->names[kind] || seen->is_known[kind])
        return;
    g_autofree char *both =
        g_strconcat(kinds[kind].field, "=", hides_text ? "PATH" : seen->names[kind], NULL);
    g_autofree char *argument = as_argument(both);
    if (argument)
        g_string_append_printf(flags, "%s--field %s", flags->len ? " " : "", argument);
}

/* ---- Other text ---- */

typedef struct draft {
    bool has[KIND_COUNT];
} draft;

static gboolean name_value(const GMatchInfo *match, GString *out, void *context)
{
    draft *made = context;
    g_autofree char *value = g_match_info_fetch(match, 0);
    const char *variable = "_";
    for (size_t kind = 0; kind < KIND_COUNT && *variable == '_'; kind++) {
        if (!made->has[kind] && kinds[kind].fits(value)) {
            made->has[kind] = true;
            variable = kinds[kind].variable;
        }
    }
    if (variable == kinds[KIND_TIME].variable && has_form("^\\d\\d/\\w+/\\d+:", value))
        variable = "time_local";
    else if (variable == kinds[KIND_TIME].variable && has_form(" .* ", value))
        variable = "date $time_and_zone";
    else if (variable == kinds[KIND_TIME].variable && strchr(value, ' '))
        variable = "date $time";
    else if (variable == kinds[KIND_TIME].variable && !strchr(value, ':'))
        variable = "msec";
    g_string_append_printf(out, "$%s", variable);
    return FALSE;
}

/* The line's punctuation, with a variable for each value. */
static char *draft_format(const char *line)
{
    g_autoptr(GRegex) values =
        g_regex_new("(?<=\")(?![\\s,;|\\])])(?:[^\"\\\\]|\\\\.)++(?=\")"
                    "|\\d\\d/\\w{3}/\\d{4}:[\\d:.]++ [-+]\\d{4}"
                    "|\\d++[-/.]\\w++[-/.]\\d++ \\d\\d:\\d\\d:\\d\\d(?:[.,]\\d++)?"
                    "(?:Z| ?[-+]\\d\\d:?\\d\\d)?"
                    "|/[^\\s\"|\\])]*+"
                    "|[^\\s\"\\[\\](),;|=]++",
                    G_REGEX_RAW, 0, NULL);
    draft made = {0};
    g_autofree char *text = g_regex_replace_eval(values, line, -1, 0, 0, name_value, &made, NULL);
    if (!made.has[KIND_TIME] ||
        !(made.has[KIND_IP] || made.has[KIND_REQUEST] || made.has[KIND_PATH]))
        return NULL;
    /* One variable takes all the rest, which may have more words in other lines. */
    g_autoptr(GRegex) rest = g_regex_new("\\$_(?:[^$]*+\\$_)*+[^$]*+$", G_REGEX_RAW, 0, NULL);
    return text ? g_regex_replace_literal(rest, text, -1, 0, "$_", 0, NULL) : NULL;
}

static bool reads(const vocabulary *words, const char *log_format, const char *line)
{
    formats given;
    g_autofree char *mistake = formats_init(&given, log_format, words);
    fields found;
    fields_init(&found, words);
    bool fits = !mistake && formats_read(&given, given.items, ration_text_of(line), &found) &&
                times_of_line(&found, &(timestamp){0});
    fields_clear(&found);
    formats_clear(&given);
    return fits;
}

static void append_format(GString *flags, const vocabulary *words, const char *line)
{
    g_autofree char *log_format = draft_format(line);
    g_autofree char *argument =
        log_format && reads(words, log_format, line) ? as_argument(log_format) : NULL;
    if (argument)
        g_string_append_printf(flags, "--nginx-format %s", argument);
}

/* ---- Advice ---- */

char *advice_on_refusal(const vocabulary *words, const GPtrArray *samples, bool hides_text)
{
    g_autofree char *odd_time = NULL;
    for (guint i = 0; i < samples->len; i++) {
        g_auto(survey) seen = {.words = words};
        g_autoptr(GString) flags = g_string_new(NULL);
        bool has_names = survey_sample(&seen, samples, i);
        if (!has_names)
            append_format(flags, words, samples->pdata[i]);
        if (seen.list && !seen.names[KIND_IP])
            return g_strdup_printf("Its requests seem to be in a list; pipe it through\n"
                                   "    jq -c '.%s[]'",
                                   hides_text ? "PATH" : seen.list);
        for (size_t kind = 0; seen.names[KIND_TIME] && kind < KIND_COUNT; kind++)
            append_field(flags, &seen, kind, hides_text);
        if (flags->len && has_names && hides_text)
            return g_strconcat(
                "The policy has a secret, so no name in the log is shown. This would "
                "read it, with each field's name for PATH:\n    ",
                flags->str, NULL);
        if (flags->len)
            return g_strconcat("If these guesses are right, this would read it:\n    ", flags->str,
                               NULL);
        if (!odd_time && !seen.names[KIND_TIME])
            odd_time = g_steal_pointer(&seen.odd_time);
    }
    if (!odd_time)
        return NULL;
    return g_strdup_printf(
        "Its time%s%s is incomplete, ambiguous or in no known form; export times "
        "like 2027-03-01T10:00:00Z, or name another field with --field time=PATH.",
        hides_text ? "" : " ", hides_text ? "" : rn_quote(ration_text_of(odd_time)).text);
}

char *advice_on_ip(const vocabulary *words, const GPtrArray *samples, bool hides_text)
{
    GString *flag = g_string_new(NULL);
    for (guint i = 0; i < samples->len && flag->len == 0; i++) {
        g_auto(survey) seen = {.words = words};
        survey_sample(&seen, samples, i);
        append_field(flag, &seen, KIND_IP, hides_text);
    }
    return g_string_free(flag, flag->len == 0);
}
