#include "tools/replay/log/log_file.h"

#include "tools/replay/log/advice.h"

#include <inttypes.h>

/* A file that starts with this many unreadable lines is taken to be no log. */
#define PATIENCE_LINES 100000

#define MOST_SAMPLES 20
#define LONGEST_SAMPLE 8192
#define LONGEST_SHOWN 400

void log_file_init(log_file *log, const char *path, const formats *all, bool hides_text)
{
    GString *name = g_string_new(NULL);
    rn_append_escaped(name, ration_text_of(strcmp(path, "-") == 0 ? "standard input" : path));
    *log = (log_file){.path = path,
                      .name = g_string_free(name, FALSE),
                      .hides_text = hides_text,
                      .formats = all,
                      .resolution_us = INT64_MAX};
}

void log_file_clear(log_file *log)
{
    log_file_close(log);
    skipped_clear(&log->skipped);
    g_free(log->name);
    g_free(log->ip_advice);
    g_free(log->error);
    g_free(log->doubt);
}

void log_file_open(log_file *log)
{
    skipped_clear(&log->skipped);
    lines_open(&log->lines, log->path);
    recogniser_init(&log->reader, log->formats);
    log->json = (document){0};
    log->has_documents = false;
    log->small_time_count = 0;
    log->samples = g_ptr_array_new_with_free_func(g_free);
    log->is_open = true;
}

void log_file_close(log_file *log)
{
    if (!log->is_open)
        return;
    lines_close(&log->lines);
    recogniser_clear(&log->reader);
    g_clear_pointer(&log->rows, csv_rows_free);
    g_clear_pointer(&log->headings, columns_free);
    g_clear_pointer(&log->samples, g_ptr_array_unref);
    g_clear_pointer(&log->first_line, g_free);
    log->is_open = false;
}

/* ---- What is not a request ---- */

static void add_sample(log_file *log, ration_text text)
{
    if (log->samples && log->samples->len < MOST_SAMPLES && text.size <= LONGEST_SAMPLE)
        g_ptr_array_add(log->samples, g_strndup(text.data, text.size));
}

/* As it stands in the file, so that its quotes can be compared with a format's. */
static char *shown_line(ration_text line)
{
    GString *shown = g_string_new(NULL);
    for (ration_text rest = {line.data, MIN(line.size, LONGEST_SHOWN)}; rest.size;) {
        ration_text plain = rn_text_before(rest, '"');
        rn_append_escaped(shown, plain);
        g_string_append(shown, plain.size < rest.size ? "\"" : "");
        rest = rn_text_after(rest, MIN(plain.size + 1, rest.size));
    }
    return g_string_free(g_string_append(shown, line.size > LONGEST_SHOWN ? "..." : ""), FALSE);
}

static void skip(log_file *log, reading why, uint64_t line_number, ration_text text)
{
    if (why == READ_TOO_LONG || log->hides_text)
        text = ration_text_of("");
    if (log->skipped.count == 0 && text.size)
        log->first_line = shown_line(text);
    skipped_add(&log->skipped, log->name, line_number,
                why == READ_TOO_LONG ? "longer than " G_STRINGIFY(LINES_MAX_KIB) " KiB"
                                     : "unreadable",
                text);
}

/* A log that was just rotated may hold only the start of its first request. */
static bool has_only_a_cut_line(const log_file *log)
{
    return log->skipped.count == 1 && log->lines.is_unended && !log->rows &&
           log->skipped.first->line_number == log->lines.number;
}

static char *refusal(const log_file *log)
{
    const skipped_line *first = log->skipped.first;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s has no readable line\n  Line %" PRIu64 " is ", log->name,
                    first->line_number);
    if (log->first_line)
        g_string_append_printf(text, "unreadable:\n    %s", log->first_line);
    else
        g_string_append(text, first->problem);
    g_autofree char *advice =
        log->formats->is_given || !log->samples
            ? NULL
            : advice_on_refusal(log->formats->words, log->samples, log->hides_text);
    g_string_append_printf(text, "\n  %s%s", advice ? "" : "Expected ",
                           advice ? advice : log->formats->expected);
    return g_string_free(text, FALSE);
}

static void finish(log_file *log)
{
    log->ends_early = log->lines.ends_early;
    recogniser_mixed(&log->reader, log->mixed);
    if (log->lines.error)
        log->error = g_strdup_printf("cannot read %s: %s", log->name, log->lines.error);
    else if (!log->format_name && log->skipped.count)
        *(has_only_a_cut_line(log) ? &log->doubt : &log->error) = refusal(log);
    log_file_close(log);
}

/* ---- Records ---- */

/* A request that has been read, whose fields are in the reader. */
typedef struct record {
    timestamp stamp;
    uint64_t line_number;
    bool is_last; /* there was none, and there will be no more */
} record;

static bool start_csv(log_file *log)
{
    if (log->formats->is_given || !log->samples)
        return false;
    ration_text line = lines_untrimmed(&log->lines);
    g_autofree char *text = g_strndup(line.data, line.size);
    g_auto(rn_csv_reader) reader;
    rn_csv_reader_init(&reader, text);
    if (strchr(text, '\r') || !rn_csv_next(&reader) ||
        !(log->headings = columns_from_headings(log->formats->words, reader.cells)))
        return false;
    log->rows = csv_rows_new(&log->lines);
    return true;
}

static bool start_document(log_file *log, ration_text line)
{
    if (log->formats->is_given || (!log->samples && !log->has_documents))
        return false;
    log->has_documents |= document_open(&log->json, &log->lines, line);
    return log->json.is_open;
}

static bool read_unusual_line(log_file *log, ration_text line, record *next)
{
    lines *in = &log->lines;
    reading got = in->is_too_long ? READ_TOO_LONG
                                  : recogniser_read(&log->reader, lines_untrimmed(in),
                                                    in->is_unended, NULL, &next->stamp);
    if (got == READ_NOTHING || (got != READ_REQUEST && start_document(log, line)))
        return false;
    if (got != READ_TOO_LONG)
        add_sample(log, log->reader.inner);
    if (got == READ_REQUEST)
        return true;
    if (got == READ_TOO_LONG || !(start_csv(log) || (in->is_unended && log->reader.format)))
        skip(log, got, in->number, line);
    return false;
}

static inline bool read_line(log_file *log, record *next)
{
    ration_text line;
    if ((next->is_last = !lines_next(&log->lines, &line)))
        return false;
    next->line_number = log->lines.number;
    return (!log->lines.is_too_long && recogniser_read_usual(&log->reader, line, &next->stamp)) ||
           read_unusual_line(log, line, next);
}

static bool read_object(log_file *log, record *next)
{
    ration_text object;
    if (!document_next(&log->json, &log->lines, &object))
        return false;
    next->line_number = log->json.line_number;
    reading got = log->json.is_too_long
                      ? READ_TOO_LONG
                      : recogniser_read(&log->reader, object, false, NULL, &next->stamp);
    if (got == READ_REQUEST || got == READ_UNREADABLE)
        add_sample(log, log->reader.inner);
    if (got == READ_UNREADABLE || got == READ_TOO_LONG)
        skip(log, got, next->line_number, object);
    return got == READ_REQUEST;
}

/* An export from a log store has whole lines in one column. Exports that were joined repeat their
 * headings. */
static reading read_cells(log_file *log, const GArray *cells, timestamp *stamp)
{
    fields *found = &log->reader.fields;
    ration_text message;
    bool fits = columns_read_cells(log->headings, cells, found, &message);
    bool has_time = fits && times_of_line(found, stamp);
    if (fits && message.size && fields_evidence(found, log->formats->words) != EVIDENCE_STRONG) {
        timestamp own = *stamp;
        reading got = recogniser_read(&log->reader, message, false, has_time ? &own : NULL, stamp);
        if (got != READ_UNREADABLE || has_time)
            return got;
    } else if (has_time) {
        return READ_REQUEST;
    }
    columns *headings = columns_from_headings(log->formats->words, cells);
    if (!headings)
        return READ_UNREADABLE;
    columns_free(log->headings);
    log->headings = headings;
    return READ_NOTHING;
}

static bool read_row(log_file *log, record *next)
{
    csv_rows *rows = log->rows;
    if ((next->is_last = !csv_rows_next(rows, &log->lines)))
        return false;
    next->line_number = rows->line_number;
    bool is_cut = log->lines.is_unended && rows->line_number == log->lines.number &&
                  (!rows->cells || rows->cells->len < columns_count(log->headings));
    if (is_cut && !log->samples)
        return false;
    reading got = rows->cells         ? read_cells(log, rows->cells, &next->stamp)
                  : rows->is_too_long ? READ_TOO_LONG
                                      : READ_UNREADABLE;
    if (log->samples && log->samples->len < MOST_SAMPLES)
        add_sample(log, csv_rows_text(rows));
    if (got == READ_UNREADABLE || got == READ_TOO_LONG)
        skip(log, got, rows->line_number,
             log->skipped.count < SKIPPED_SHOWN ? csv_rows_text(rows) : ration_text_of(""));
    return got == READ_REQUEST;
}

static void note_first_request(log_file *log)
{
    const fields *found = &log->reader.fields;
    log->format_name = log->rows ? columns_format_name(log->headings) : log->reader.format->name;
    if (!log->ip_advice && !fields_get(found, ROLE_PEER).size &&
        !fields_get(found, ROLE_FORWARDED).size)
        log->ip_advice = advice_on_ip(log->formats->words, log->samples, log->hides_text);
    g_clear_pointer(&log->samples, g_ptr_array_unref);
}

/* The first such number decides for the log, so that seconds from 0 do not turn into days. */
static void note_small_time(log_file *log, timestamp *stamp)
{
    if (log->small_time_count++ == 0)
        log->counts_days = log->rows && times_read_days(&log->reader.fields, stamp);
    else if (log->counts_days)
        times_read_days(&log->reader.fields, stamp);
}

bool log_file_next(log_file *log, entry **request, sightings *seen)
{
    record next = {0};
    while (!next.is_last && (!log->samples || log->skipped.count < PATIENCE_LINES)) {
        if (!(log->rows           ? read_row(log, &next)
              : log->json.is_open ? read_object(log, &next)
                                  : read_line(log, &next)))
            continue;
        if (log->samples)
            note_first_request(log);
        if (next.stamp.time_us < TIMES_PLAUSIBLE_US &&
            times_is_small(&log->reader.fields, &next.stamp))
            note_small_time(log, &next.stamp);
        log->resolution_us = MIN(log->resolution_us, next.stamp.resolution_us);
        *request = entry_pack(*request, log->formats->words, &log->reader.fields, seen);
        (*request)->time_us = next.stamp.time_us;
        (*request)->line_number = next.line_number;
        return true;
    }
    finish(log);
    return false;
}
