#include "tools/replay/log/carriers.h"

#include "tools/replay/log/json_line.h"
#include "tools/replay/log/lines.h"
#include "tools/replay/log/times.h"

/* Docker cuts a line at 16 KiB, less what it takes to keep a character whole. */
#define DOCKER_PART_SIZE (16 * 1024 - 3)

#define TIME                                                                                       \
    "(?<time>\\d{4}-\\d\\d-\\d\\d[T ]\\d\\d:\\d\\d:\\d\\d(?:[.,]\\d++)?(?:Z| "                     \
    "?[-+]\\d\\d:?\\d\\d)?)"
#define PRIORITY "(?:\\d++ )?<\\d{1,3}>" /* over TCP, a length comes first */
#define TAG "[\\w./@(-][^\\s:\"]*+:(?: |$)"
#define NAME "[\\w.@-]++"

/* What stands before a line. The first that fits wins, and then the rest is looked at again. */
static const char *const prefixes[] = {
    /* Kubernetes: a node's files, kubectl logs --prefix, and stern */
    TIME " std(?<stream>out|err) (?<part>[FP])(?::\\S*+)?(?: |$)",
    "\\[pod/[^\\]\\s]++\\] ",
    "(?:[a-z][a-z\\d-]*+ )?[a-z][a-z\\d-]*-[a-z\\d]{1,5} [a-z][a-z\\d-]*+ ",
    "\\d\\d-\\d\\d \\d\\d:\\d\\d:\\d\\d ", /* stern --timestamps=short */
    /* Compose, Swarm, pm2 and foreman; docker logs --details */
    "(?:\\d++\\||\\d\\d:\\d\\d:\\d\\d )?" NAME " *+\\|(?: |$)",
    "\\d++\\|[\\w.@ -]++\\|(?: |$)",
    NAME "=[^\\s\"]*+ (?!" NAME "=)",
    /* Fly.io, Cloud Foundry and DigitalOcean */
    TIME " \\w++\\[\\w++\\] \\w++ \\[\\w++\\]",
    TIME " \\[[^\\]\\s]++\\] ++(?:OUT|ERR) ",
    "(?:\\[" NAME "\\] )?\\[" TIME "\\] ",
    "[a-z][\\w-]*+ " TIME " ",
    /* RFC 5424, also without the structured data, as Heroku sends it */
    "(?:" PRIORITY ")?1 (?:" TIME "|-)(?: \\S++){4} "
    "(?:- |(?:\\[[A-Za-z](?:[^\\]\\\\]|\\\\.)*+\\])++ )?(?:\xef\xbb\xbf)?",
    /* RFC 3164, rsyslog's files, heroku logs, and journalctl's short forms */
    "(?:" PRIORITY ")?(?:[A-Z][a-z]{2} [ \\d]?\\d \\d\\d:\\d\\d:\\d\\d(?:\\.\\d++)?|" TIME
    "|[A-Z][a-z]{2} \\d{4}-\\d\\d-\\d\\d [\\d:]{8} \\S++|(?<time>\\d{10}\\.\\d{6})"
    "|\\[ *+\\d++\\.\\d{6}\\]) (?:[\\w.:-]++ )??" TAG,
    PRIORITY "(?:" TAG ")?",
    /* A time and the name of a stream, from aws logs tail or Fluentd */
    TIME "\\s(?:[\\w.-]++/[^\\s\"]++\\s|i-[\\da-f]++\\s|" NAME "\\s(?=\\{))",
    /* A time alone, from docker logs -t, kubectl logs --timestamps, Render or Azure */
    TIME ":?(?:\\s|$)",
    /* pm2's time to the minute, which is too coarse to stand in for a line's own */
    "\\d{4}-\\d\\d-\\d\\d[T ]\\d\\d:\\d\\d(?: ?Z| ?[-+]\\d\\d:?\\d\\d)?:(?: |$)",
    /* stern, for a pod of any name. Those are mere words, so what follows must not be. */
    "(?:[a-z][a-z\\d-]*+ ){2,3}(?=[\\d{\\[\"]|::|[a-z][\\w-]*+[.:=]\\S)",
};

/* A file's name, a line's number, or both. Neither is a host before its port, nor the first group
 * of an IPv6 address; a `doubtful` number could be that. */
static const char grep_prefix[] =
    "(?:\\(standard input\\):|(?![\\da-fA-F]{1,4}:|\\d++:|\\d{4}-\\d\\d-\\d\\dT)"
    "[^\\s:\"=,<{\\[#]++:(?!\\d++[\\s,]|\\s|$))?"
    "(?:(?!2\\d{3}:)(?<number>[1-9]\\d*+):(?=2[\\da-f]{3}:|f[c-e]\\w\\w:|::)"
    "|(?<doubtful>[1-9]\\d{0,3}):(?=[\\da-fA-F]{0,4}:)|(?<number>[1-9]\\d*+):)?";

/* The members in which a JSON object carries a line. With its `witness` beside it, the object is
 * nothing but a carrier. */
static const struct envelope {
    const char *member, *witness;
} envelopes[] = {
    {"log", "stream"},                   /* Docker's json-file, Fluent Bit and Fluentd */
    {"MESSAGE", "__REALTIME_TIMESTAMP"}, /* journalctl -o json */
    {"textPayload", "textPayload"},      /* Google Cloud */
    {"message", NULL},                   /* CloudWatch, Filebeat, Logstash, Vector */
    {"@message", NULL},                  /* CloudWatch Logs Insights */
    {"short_message", NULL},             /* GELF */
    {"line", NULL},                      /* Loki */
    {"_raw", NULL},                      /* Splunk */
    {"body", NULL},                      /* OpenTelemetry */
};

static struct {
    GRegex *prefix, *grep, *colour;
} compiled;

static void compile(void)
{
    g_autoptr(GString) any = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        g_string_append(g_string_append(any, i ? "|" : ""), prefixes[i]);
    GRegexCompileFlags flags = G_REGEX_RAW | G_REGEX_DUPNAMES | G_REGEX_ANCHORED | G_REGEX_OPTIMIZE;
    compiled.prefix = g_regex_new(any->str, flags, 0, NULL);
    compiled.grep = g_regex_new(grep_prefix, flags, 0, NULL);
    compiled.colour = g_regex_new("\\e\\[[\\d;]*+[mK]", G_REGEX_RAW, 0, NULL);
}

void carriers_init(carriers *state, const vocabulary *words)
{
    if (!compiled.prefix)
        compile();
    *state = (carriers){.words = words, .texts = g_string_chunk_new(1024)};
    fields_init(&state->envelope, words);
    for (size_t i = 0; i < G_N_ELEMENTS(state->parts); i++)
        state->parts[i].text = g_string_new(NULL);
}

void carriers_clear(carriers *state)
{
    fields_clear(&state->envelope);
    g_string_chunk_free(state->texts);
    for (size_t i = 0; i < G_N_ELEMENTS(state->parts); i++)
        g_string_free(state->parts[i].text, TRUE);
}

bool carriers_name_message(ration_text name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(envelopes); i++) {
        if (rn_text_spells(name, envelopes[i].member))
            return true;
    }
    return false;
}

/* What one carrier held. */
typedef struct cargo {
    ration_text text;
    bool is_sure; /* that this was a carrier */
    bool is_part; /* of a line that goes on */
    bool is_on_stderr;
} cargo;

static ration_text keep(carriers *state, ration_text text)
{
    return (ration_text){g_string_chunk_insert_len(state->texts, text.data, (gssize)text.size),
                         text.size};
}

static ration_text without_colours(carriers *state, ration_text line)
{
    if (!memchr(line.data, '\x1b', line.size))
        return line;
    g_autofree char *plain =
        g_regex_replace_literal(compiled.colour, line.data, (gssize)line.size, 0, "", 0, NULL);
    return plain ? keep(state, ration_text_of(plain)) : line;
}

/* ---- Prefixes ---- */

static ration_text group_of(const GMatchInfo *match, ration_text text, const char *name)
{
    int start, end;
    if (!g_match_info_fetch_named_pos(match, name, &start, &end) || start < 0)
        return (ration_text){text.data, 0};
    return (ration_text){text.data + start, (size_t)(end - start)};
}

/* 0 if there is no match. */
static size_t match_start(const GRegex *regex, ration_text text, GMatchInfo **match)
{
    int end = 0;
    if (g_regex_match_full(regex, text.data, (gssize)text.size, 0, 0, match, NULL))
        g_match_info_fetch_pos(*match, 0, NULL, &end);
    return (size_t)end;
}

static void note_time(layers *found, ration_text text)
{
    timestamp stamp;
    if (rn_timestamp_read(text, &stamp)) {
        found->has_time = true;
        found->time = stamp;
    }
}

static bool take_prefix(const carriers *state, ration_text text, layers *found, cargo *inside)
{
    g_autoptr(GMatchInfo) match = NULL;
    size_t size = match_start(compiled.prefix, text, &match);
    if (size == 0)
        return false;
    note_time(found, group_of(match, text, "time"));
    ration_text part = group_of(match, text, "part");
    bool is_part = rn_text_is(part, "P") && state->joins_node_parts && !found->is_from_node;
    found->is_from_node |= part.size > 0;
    *inside = (cargo){rn_text_after(text, size), part.size > 0, is_part,
                      rn_text_is(group_of(match, text, "stream"), "err")};
    return true;
}

static bool take_grep_prefix(const carriers *state, ration_text text, layers *found, cargo *inside)
{
    g_autoptr(GMatchInfo) match = NULL;
    size_t size = match_start(compiled.grep, text, &match);
    if (size == 0)
        return false;
    ration_text doubtful = group_of(match, text, "doubtful");
    found->is_numbered =
        doubtful.size ? state->is_numbered : group_of(match, text, "number").size > 0;
    if (doubtful.size && !state->is_numbered)
        size -= doubtful.size + 1;
    *inside = (cargo){.text = rn_text_after(text, size)};
    return size > 0;
}

/* ---- Envelopes ---- */

/* It saves parsing most other objects twice. */
static bool may_be_envelope(ration_text text)
{
    for (size_t i = 0; i < G_N_ELEMENTS(envelopes); i++) {
        if (memmem(text.data, text.size, envelopes[i].member, strlen(envelopes[i].member)))
            return true;
    }
    return false;
}

/* Log stores put a record's members in one of these. */
static const rn_json *record_in(const rn_json *object)
{
    static const char *const holders[] = {"jsonPayload", "_source", "result", "attributes"};
    for (size_t i = 0; i < G_N_ELEMENTS(holders); i++) {
        if (rn_json_is(rn_json_get(object, holders[i]), RN_JSON_OBJECT))
            return rn_json_get(object, holders[i]);
    }
    return NULL;
}

static const struct envelope *find_envelope(const rn_json *object)
{
    for (size_t i = 0; i < G_N_ELEMENTS(envelopes); i++) {
        if (rn_json_string(rn_json_get(object, envelopes[i].member)))
            return &envelopes[i];
    }
    return NULL;
}

static bool open_envelope(carriers *state, const rn_json *object, layers *found, cargo *inside)
{
    const rn_json *record = find_envelope(object) ? object : record_in(object);
    const struct envelope *kind = find_envelope(record);
    if (!kind)
        return false;
    fields_reset(&state->envelope);
    json_line_put(state->words, object, &state->envelope);
    if (fields_evidence(&state->envelope, state->words) == EVIDENCE_STRONG)
        return false; /* a request in its own right */
    timestamp stamp;
    if (times_of_line(&state->envelope, &stamp) &&
        !(found->has_time && times_is_last_resort(&state->envelope, &stamp))) {
        found->has_time = true;
        found->time = stamp;
    }
    note_time(found, json_line_text(rn_json_get(record, "__REALTIME_TIMESTAMP"), &state->envelope));
    found->is_enveloped = true;

    ration_text text = rn_json_get(record, kind->member)->text;
    const char *stream = rn_json_string(rn_json_get(record, "stream"));
    *inside = (cargo){keep(state, text), kind->witness && rn_json_get(record, kind->witness),
                      stream && text.size >= DOCKER_PART_SIZE && text.data[text.size - 1] != '\n',
                      g_strcmp0(stream, "stderr") == 0};
    return true;
}

static bool take_envelope(carriers *state, ration_text text, layers *found, cargo *inside)
{
    const rn_json *object = may_be_envelope(text) ? json_line_load(text, &state->envelope) : NULL;
    return object && open_envelope(state, object, found, inside);
}

/* ---- Layers ---- */

/* Whether the line is whole now. */
static bool join_parts(carriers *state, cargo *inside, layers *found)
{
    struct parts *parts = &state->parts[inside->is_on_stderr];
    if (!inside->is_part && parts->text->len == 0 && !parts->is_too_long)
        return true;
    parts->is_too_long |= parts->text->len + inside->text.size > LINES_MAX_SIZE;
    if (!parts->is_too_long)
        g_string_append_len(parts->text, inside->text.data, (gssize)inside->text.size);
    if (inside->is_part)
        return false;
    found->is_too_long |= parts->is_too_long;
    inside->text = keep(state, (ration_text){parts->text->str, parts->text->len});
    g_string_truncate(parts->text, 0);
    parts->is_too_long = false;
    return true;
}

static bool take_one(carriers *state, ration_text text, layers *found, cargo *inside)
{
    if (text.size == 0)
        return false;
    if (*text.data == '{')
        return take_envelope(state, text, found, inside);
    return take_prefix(state, text, found, inside) ||
           (found->innermost == 0 && take_grep_prefix(state, text, found, inside));
}

bool carriers_take_off(carriers *state, ration_text line, layers *found)
{
    g_string_chunk_clear(state->texts);
    *found = (layers){0};
    for (cargo inside = {.text = line};; found->innermost++) {
        ration_text text = without_colours(state, inside.text);
        ration_text trimmed = found->texts[found->innermost] = lines_trim(text);
        text = rn_text_after(text, (size_t)(trimmed.data - text.data));
        if (found->innermost == CARRIERS_MOST || !take_one(state, text, found, &inside))
            return true;
        if (!inside.is_sure)
            continue;
        found->outermost = found->innermost + 1;
        if (!join_parts(state, &inside, found))
            return false;
    }
}
