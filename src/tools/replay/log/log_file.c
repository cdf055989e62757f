#include "tools/replay/log/log_file.h"

#include <inttypes.h>

/* A file that starts with this many unreadable lines is taken to be no log. */
#define PATIENCE_LINES 100000

void log_file_init(log_file *log, const char *path, const formats *all, bool hides_text)
{
    GString *name = g_string_new(NULL);
    rn_append_escaped(name, ration_text_of(strcmp(path, "-") == 0 ? "standard input" : path));
    *log = (log_file){.path = path,
                      .name = g_string_free(name, FALSE),
                      .hides_text = hides_text,
                      .formats = all,
                      .declared.name = "w3c",
                      .resolution_us = INT64_MAX};
}

void log_file_clear(log_file *log)
{
    log_file_close(log);
    skipped_clear(&log->skipped);
    g_free(log->name);
    g_free(log->error);
}

void log_file_open(log_file *log)
{
    skipped_clear(&log->skipped);
    lines_open(&log->lines, log->path);
    fields_init(&log->fields, log->formats->words);
    log->format = log->other = NULL;
    log->is_open = true;
}

void log_file_close(log_file *log)
{
    if (!log->is_open)
        return;
    lines_close(&log->lines);
    fields_clear(&log->fields);
    pattern_free(g_steal_pointer(&log->declared.pattern));
    log->is_open = false;
}

static void read_directive(log_file *log, ration_text line)
{
    pattern *declared = formats_from_directive(log->formats, line);
    if (!declared)
        return;
    pattern_free(log->declared.pattern);
    log->declared.pattern = declared;
    log->format = &log->declared;
}

static bool fits(log_file *log, const format *one, ration_text line, timestamp *stamp)
{
    return one && formats_read(log->formats, one, line, &log->fields, stamp);
}

/* One odd line must not move the rest of the log to a looser format, so the first one stays. A line
 * that was cut off could pass for a shorter format, so it gets no new one. */
static bool read_request(log_file *log, ration_text line, timestamp *stamp)
{
    if (fits(log, log->format, line, stamp) || fits(log, log->other, line, stamp))
        return true;
    if (log->format && log->lines.is_unended)
        return false;
    for (const format *one = log->formats->items; one < log->formats->items + log->formats->count;
         one++) {
        if (fits(log, one, line, stamp)) {
            *(log->format ? &log->other : &log->format) = one;
            return true;
        }
    }
    return false;
}

static void skip(log_file *log, const char *problem, ration_text line)
{
    skipped_add(&log->skipped, log->name, log->lines.number, problem,
                log->hides_text ? ration_text_of("") : line);
}

static bool read_line(log_file *log, ration_text line, timestamp *stamp)
{
    if (log->lines.is_too_long)
        skip(log, "longer than " G_STRINGIFY(LINES_MAX_KIB) " KiB", line);
    else if (line.size == 0)
        return false;
    else if (line.data[0] == '#')
        read_directive(log, line);
    else if (read_request(log, line, stamp))
        return true;
    else if (!log->lines.is_unended || !log->format)
        skip(log, "unreadable", line);
    return false;
}

/* A log that was just rotated may hold only the start of its first request. */
static bool has_only_a_cut_line(const log_file *log)
{
    return log->skipped.count == 1 && log->lines.is_unended &&
           log->skipped.first->line_number == log->lines.number;
}

static void finish(log_file *log)
{
    const skipped_line *first = log->skipped.first;
    log->ends_early = log->lines.ends_early;
    if (log->lines.error)
        log->error = g_strdup_printf("cannot read %s: %s", log->name, log->lines.error);
    else if (!log->format_name && log->skipped.count && !has_only_a_cut_line(log))
        log->error =
            g_strdup_printf("%s has no readable line\n  Line %" PRIu64 " is %s\n  Expected %s",
                            log->name, first->line_number, first->problem, log->formats->expected);
    log_file_close(log);
}

bool log_file_next(log_file *log, entry **request, sightings *seen)
{
    ration_text line;
    timestamp stamp;
    while ((log->format_name || log->skipped.count < PATIENCE_LINES) &&
           lines_next(&log->lines, &line)) {
        if (!read_line(log, line, &stamp))
            continue;
        if (!log->format_name)
            log->format_name = log->format->name;
        log->resolution_us = MIN(log->resolution_us, stamp.resolution_us);
        *request = entry_pack(*request, log->formats->words, &log->fields, seen);
        (*request)->time_us = stamp.time_us;
        (*request)->line_number = log->lines.number;
        return true;
    }
    finish(log);
    return false;
}
