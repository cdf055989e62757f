#include "tools/replay/log/recogniser.h"

#include "tools/replay/log/mending.h"

void recogniser_init(recogniser *reader, const formats *all)
{
    *reader = (recogniser){.formats = all, .mended = g_string_new(NULL)};
    fields_init(&reader->fields, all->words);
    carriers_init(&reader->carriers, all->words);
}

void recogniser_clear(recogniser *reader)
{
    fields_clear(&reader->fields);
    carriers_clear(&reader->carriers);
    columns_free(reader->declared.columns);
    g_string_free(reader->mended, TRUE);
}

void recogniser_mixed(const recogniser *reader, const char *names[2])
{
    names[0] = reader->carried[0];
    names[1] = reader->carried[1];
    if (names[0] && !names[1] && reader->bare && strcmp(names[0], reader->bare) != 0)
        names[1] = reader->bare;
}

static void read_directive(recogniser *reader, ration_text line)
{
    columns *declared =
        reader->formats->is_given ? NULL : columns_from_directive(reader->formats->words, line);
    if (!declared)
        return;
    columns_free(reader->declared.columns);
    reader->declared = (format){.name = columns_format_name(declared), .columns = declared};
    reader->format = &reader->declared;
}

/* What grep, journalctl, tail and Markdown put between lines. */
static bool is_divider(ration_text line)
{
    static const char *const starts[] = {"-- ", "==> ", "```"};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        if (line.size >= strlen(starts[i]) && memcmp(line.data, starts[i], strlen(starts[i])) == 0)
            return true;
    }
    return rn_text_is(line, "--");
}

typedef struct attempt {
    ration_text line;
    const timestamp *fallback;
    bool may_be_cut;
} attempt;

static bool fits(recogniser *reader, const format *one, const attempt *with, timestamp *stamp)
{
    fields *found = &reader->fields;
    bool is_object = with->line.size && *with->line.data == '{' && !reader->formats->is_given;
    if (!one || (is_object && !one->read) ||
        (one->start == START_LIKE_USER && reader->has_plain_start) ||
        !formats_read(reader->formats, one, with->line, found))
        return false;
    if (times_of_line(found, stamp)) {
        if (with->fallback && times_is_last_resort(found, stamp))
            *stamp = *with->fallback;
        return true;
    }
    if (!with->fallback || !one->read ||
        fields_evidence(found, reader->formats->words) != EVIDENCE_STRONG)
        return false;
    *stamp = *with->fallback;
    return true;
}

/* Some lines fit two formats: an address before the peer may be a virtual host. The format that has
 * read most lines goes first, so that neither an odd first line nor a later one sways the rest. */
static const format *count_other(recogniser *reader, const format *one)
{
    reader->other = one;
    if (--reader->lead < 0) {
        reader->other = reader->format;
        reader->format = one;
        reader->lead = 1;
    }
    return one;
}

static const format *find_format(recogniser *reader, const attempt *with, timestamp *stamp)
{
    const formats *all = reader->formats;
    if (fits(reader, reader->format, with, stamp)) {
        reader->lead++;
        return reader->format;
    }
    if (fits(reader, reader->other, with, stamp))
        return count_other(reader, reader->other);
    if (fits(reader, reader->declared.columns ? &reader->declared : NULL, with, stamp))
        return count_other(reader, &reader->declared);
    for (size_t i = 0; i < all->count && !(with->may_be_cut && reader->format); i++) {
        if (fits(reader, &all->items[i], with, stamp))
            return count_other(reader, &all->items[i]);
    }
    return NULL;
}

static void note_format(recogniser *reader, const format *one)
{
    if (reader->depth == 0) {
        if (!reader->bare &&
            fields_evidence(&reader->fields, reader->formats->words) == EVIDENCE_STRONG)
            reader->bare = one->name;
    } else if (!reader->carried[0]) {
        reader->carried[0] = one->name;
    } else if (!reader->carried[1] && strcmp(reader->carried[0], one->name) != 0) {
        reader->carried[1] = one->name;
    }
}

static reading accept_layer(recogniser *reader, const layers *all, size_t depth, const format *one)
{
    reader->inner = all->texts[depth];
    reader->depth = depth;
    reader->carriers.is_numbered = depth > 0 && all->is_numbered;
    reader->has_envelopes |= depth > 0 && all->is_enveloped;
    reader->has_plain_start |= one->start == START_PEER;
    note_format(reader, one);
    return READ_REQUEST;
}

/* READ_NOTHING if no mending makes the line fit. One that fits in several ways is unreadable, as
 * the client wrote one of them. A mended line is no vote for its format. */
static reading read_mended(recogniser *reader, const format *one, ration_text line,
                           timestamp *stamp)
{
    size_t count = mending_read(reader->formats, one, line, reader->mended, &reader->fields);
    if (count == 0)
        return READ_NOTHING;
    reader->inner = line;
    if (count > 1 || !times_of_line(&reader->fields, stamp))
        return READ_UNREADABLE;
    if (!reader->format)
        reader->format = one;
    return READ_REQUEST;
}

static reading mend_as_any(recogniser *reader, line_start start, const layers *all,
                           timestamp *stamp)
{
    reading got = READ_NOTHING;
    for (size_t i = 0; i < reader->formats->count && got == READ_NOTHING; i++) {
        const format *one = &reader->formats->items[i];
        for (size_t depth = all->outermost;
             one->start == start && depth <= all->innermost && got == READ_NOTHING; depth++)
            got = read_mended(reader, one, all->texts[depth], stamp);
    }
    return got;
}

static line_start usual_start(const recogniser *reader)
{
    return reader->format && reader->lead > 0 ? reader->format->start : START_OTHER;
}

/* A line that the log's usual carriers and format explain is read by them, whatever else it looks
 * like. */
static reading read_as_usual(recogniser *reader, const layers *all, attempt with, timestamp *stamp)
{
    size_t depth = reader->depth;
    if (usual_start(reader) == START_OTHER || depth > all->innermost)
        return READ_NOTHING;
    with.line = all->texts[depth];
    if (depth < all->innermost || (with.line.size && *with.line.data == '#') ||
        !fits(reader, reader->format, &with, stamp))
        return read_mended(reader, reader->format, with.line, stamp);
    reader->lead++;
    return accept_layer(reader, all, depth, reader->format);
}

/* The known formats are tried from the inside out, as some would take a prefix for a field. One
 * that the user gave describes the whole line if it can. */
static reading read_layers(recogniser *reader, const layers *all, attempt with, timestamp *stamp)
{
    size_t outermost = all->outermost;
    if (all->is_enveloped && reader->has_envelopes)
        outermost = MAX(outermost, 1);
    for (size_t i = 0; outermost + i <= all->innermost; i++) {
        size_t depth = reader->formats->is_given ? outermost + i : all->innermost - i;
        with.line = all->texts[depth];
        const format *one = find_format(reader, &with, stamp);
        if (one)
            return accept_layer(reader, all, depth, one);
    }
    if (with.may_be_cut || (usual_start(reader) == START_LIKE_USER && !reader->has_plain_start))
        return READ_UNREADABLE;
    return mend_as_any(reader, START_PEER, all, stamp);
}

/* X-Forwarded-For at the start of a log's first line may start with #. Its proxy added a comma. */
static reading read_comment(recogniser *reader, const layers *all, timestamp *stamp)
{
    ration_text line = all->texts[all->innermost], first = rn_text_before(line, ' ');
    read_directive(reader, line);
    if (reader->format || first.data[first.size - 1] != ',')
        return READ_NOTHING;
    return mend_as_any(reader, START_FORWARDED, all, stamp);
}

reading recogniser_read(recogniser *reader, ration_text line, bool may_be_cut,
                        const timestamp *fallback, timestamp *stamp)
{
    reader->has_plain_start |= usual_start(reader) == START_PEER;
    bool is_first = !reader->format;
    reader->carriers.joins_node_parts = is_first || reader->is_from_node;
    layers all;
    if (!carriers_take_off(&reader->carriers, line, &all))
        return READ_NOTHING;
    if (all.is_too_long)
        return READ_TOO_LONG;
    if (is_first)
        reader->is_from_node = all.is_from_node;
    attempt with = {.fallback = all.has_time ? &all.time : fallback, .may_be_cut = may_be_cut};
    reading got = read_as_usual(reader, &all, with, stamp);
    if (got != READ_NOTHING)
        return got;
    ration_text inner = all.texts[all.innermost];
    bool may_be_request = all.is_enveloped && all.outermost == 0; /* whose message this is */
    if (inner.size && *inner.data == '#' && !may_be_request)
        return read_comment(reader, &all, stamp);
    if (read_layers(reader, &all, with, stamp) == READ_REQUEST)
        return READ_REQUEST;
    /* A time at the start may well be the line's own. */
    reader->inner = inner.size && *inner.data == '{' ? inner : all.texts[all.outermost];
    return inner.size == 0 || is_divider(inner) ? READ_NOTHING : READ_UNREADABLE;
}
