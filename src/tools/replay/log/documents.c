#include "tools/replay/log/documents.h"

#define LIST_NAME                                                                                  \
    "\"(?i:records|events|logEvents|logs|entries|requests|results?|data|items|value)\""
#define LOOK_AHEAD 256

/* Whether it matches at the reader's place, and how many bytes. */
static bool matches(const char *expression, GRegex **compiled, ration_text text, size_t *size)
{
    if (!*compiled)
        *compiled = g_regex_new(expression, G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int end = 0;
    if (g_regex_match_full(*compiled, text.data, (gssize)text.size, 0, 0, &match, NULL))
        g_match_info_fetch_pos(match, 0, NULL, &end);
    *size = (size_t)end;
    return end > 0;
}

static ration_text ahead(const lines *in)
{
    return (ration_text){in->at, (size_t)(in->end - in->at)};
}

static void advance(lines *in, size_t size)
{
    for (const char *end = in->at + size; in->at < end; in->at++)
        in->number += *in->at == '\n';
}

bool document_open(document *json, lines *in, ration_text line)
{
    static GRegex *start, *list_start;
    size_t size;
    if (line.size == 0 || (*line.data != '[' && *line.data != '{') ||
        !matches("\\[\\s*+(?:\\{|\\]?$)|\\{\\s*+(?:$|" LIST_NAME "\\s*+:\\s*+\\[|.*?\\}\\{\")",
                 &start, line, &size))
        return false;
    lines_put_back(in);
    if (ahead(in).size < LOOK_AHEAD && !in->at_end)
        lines_fill(in);
    *json = (document){.is_open = true};
    json->is_list =
        matches("(?:\\{\\s*+" LIST_NAME "\\s*+:\\s*+)?\\[", &list_start, ahead(in), &size);
    json->is_named = json->is_list && *in->at == '{';
    advance(in, size);
    return true;
}

/* Passes over any of these bytes, and gives the next one, or NUL at the end. */
static char skip(lines *in, const char *bytes)
{
    for (;; advance(in, 1)) {
        while (in->at == in->end && !in->at_end)
            lines_fill(in);
        if (in->at == in->end)
            return '\0';
        if (!strchr(bytes, *in->at))
            return *in->at;
    }
}

typedef struct scan {
    size_t depth;
    bool is_in_string;
    bool is_escaped;
} scan;

/* Whether the byte closes the outermost brace. */
static bool closes(scan *state, char byte)
{
    if (state->is_escaped)
        state->is_escaped = false;
    else if (state->is_in_string && byte == '\\')
        state->is_escaped = true;
    else if (byte == '"' || byte == '\n') /* no string spans lines, so damage stays in one */
        state->is_in_string = !state->is_in_string && byte == '"';
    else if (!state->is_in_string && byte == '{')
        state->depth++;
    else if (!state->is_in_string && byte == '}')
        return --state->depth == 0;
    return false;
}

/* Takes the text up to the closing brace, or the end. False if it was too long to hold. */
static bool take_until_closed(lines *in, scan state, ration_text *taken)
{
    bool fits = true;
    size_t size = 0;
    while (size < ahead(in).size || !in->at_end) {
        if (size < ahead(in).size) {
            if (closes(&state, in->at[size++]))
                break;
            continue;
        }
        if (size >= LINES_MAX_SIZE) {
            advance(in, size);
            size = 0;
            fits = false;
        }
        lines_fill(in);
        size = MIN(size, ahead(in).size); /* a failure drops what was read */
    }
    *taken = (ration_text){in->at, fits ? size : 0};
    advance(in, size);
    return fits;
}

bool document_next(document *json, lines *in, ration_text *object)
{
    char next = skip(in, json->is_list ? ", \t\r\n" : ", \t");
    if (next == '{') {
        json->line_number = in->number + 1;
        json->is_too_long = !take_until_closed(in, (scan){0}, object);
        return true;
    }
    if (next == ']' && json->is_list)
        advance(in, 1);
    if (next == ']' && json->is_named)
        take_until_closed(in, (scan){.depth = 1}, object);
    json->is_open = false;
    return false;
}
