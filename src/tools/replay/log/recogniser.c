#include "tools/replay/log/recogniser.h"

void recogniser_init(recogniser *reader, const formats *all)
{
    *reader = (recogniser){.formats = all};
    fields_init(&reader->fields, all->words);
    carriers_init(&reader->carriers, all->words);
}

void recogniser_clear(recogniser *reader)
{
    fields_clear(&reader->fields);
    carriers_clear(&reader->carriers);
    columns_free(reader->declared.columns);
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
    if (!one || (is_object && !one->read) || !formats_read(reader->formats, one, with->line, found))
        return false;
    if (times_of_line(found, stamp))
        return true;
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

static void note_carried(recogniser *reader, const format *one)
{
    if (!reader->carried[0])
        reader->carried[0] = one->name;
    else if (!reader->carried[1] && strcmp(reader->carried[0], one->name) != 0)
        reader->carried[1] = one->name;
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
        if (!one)
            continue;
        reader->inner = with.line;
        reader->is_carried = depth > 0;
        reader->carriers.is_numbered = depth > 0 && all->is_numbered;
        reader->has_envelopes |= depth > 0 && all->is_enveloped;
        if (depth > 0)
            note_carried(reader, one);
        return READ_REQUEST;
    }
    return READ_UNREADABLE;
}

reading recogniser_read(recogniser *reader, ration_text line, bool may_be_cut,
                        const timestamp *fallback, timestamp *stamp)
{
    layers all;
    if (!carriers_take_off(&reader->carriers, line, &all))
        return READ_NOTHING;
    if (all.is_too_long)
        return READ_TOO_LONG;
    ration_text inner = all.texts[all.innermost];
    bool may_be_request = all.is_enveloped && all.outermost == 0; /* whose message this is */
    if (inner.size && *inner.data == '#' && !may_be_request) {
        read_directive(reader, inner);
        return READ_NOTHING;
    }
    attempt with = {.fallback = all.has_time ? &all.time : fallback, .may_be_cut = may_be_cut};
    if (read_layers(reader, &all, with, stamp) == READ_REQUEST)
        return READ_REQUEST;
    /* A time at the start may well be the line's own. */
    reader->inner = inner.size && *inner.data == '{' ? inner : all.texts[all.outermost];
    return inner.size == 0 || is_divider(inner) ? READ_NOTHING : READ_UNREADABLE;
}
