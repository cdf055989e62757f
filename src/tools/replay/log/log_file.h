/* One log: finds its records, which are lines, JSON objects or rows of CSV, and hands out its
 * requests as they were written. */
#ifndef RATION_TOOLS_REPLAY_LOG_LOG_FILE_H
#define RATION_TOOLS_REPLAY_LOG_LOG_FILE_H

#include "tools/replay/log/csv_rows.h"
#include "tools/replay/log/documents.h"
#include "tools/replay/log/entry.h"
#include "tools/replay/log/recogniser.h"
#include "tools/replay/log/skipped.h"

typedef struct log_file {
    const char *path;
    char *name;      /* safe to print */
    bool hides_text; /* a line may hold a secret, so none is quoted */
    const formats *formats;

    /* While it is open. */
    bool is_open;
    lines lines;
    recogniser reader;
    document json;
    bool has_documents;
    csv_rows *rows;     /* NULL unless the log is CSV */
    columns *headings;  /* of those rows */
    GPtrArray *samples; /* its first lines, until one is a request */
    char *first_line;   /* that was unreadable; safe to print */

    /* What it has held so far, which outlasts closing. */
    const char *format_name;   /* of its first request; NULL if it has none */
    int64_t resolution_us;     /* of its finest timestamp */
    const char *mixed[2];      /* as recogniser_mixed gives them */
    char *ip_advice;           /* a --field, if its first request had no client; or NULL */
    uint64_t small_time_count; /* of requests whose time is only a small number */
    skipped skipped;
    bool counts_days; /* it is CSV, and its small times are a spreadsheet's days */
    bool ends_early;
    char *error; /* why it cannot be replayed, as a whole message */
    char *doubt; /* the same, if its only line may be cut off, which does not stop other logs */
} log_file;

void log_file_init(log_file *log, const char *path, const formats *all, bool hides_text);
void log_file_clear(log_file *log);

/* Opening starts from the first line again. */
void log_file_open(log_file *log);
void log_file_close(log_file *log);

/* Replaces `*request` as entry_pack does. At the end or on an error it closes the log, leaves
 * `*request` alone and gives false. */
bool log_file_next(log_file *log, entry **request, sightings *seen);

#endif
