/* Several logs as one stream, whatever order they were named in. A log is open only while the
 * stream is within its span of time, so there may be thousands. */
#ifndef RATION_TOOLS_REPLAY_MERGE_H
#define RATION_TOOLS_REPLAY_MERGE_H

#include "tools/replay/log/log_file.h"

typedef struct source {
    log_file log;
    uint64_t size_bytes; /* 0 for a pipe */
    entry *head;         /* its next request; NULL if it has none at all */
} source;

typedef struct merge {
    source **sources; /* by their first requests; an entry's `log_index` counts in this */
    size_t count;
    size_t started_count;
    GArray *running; /* indexes of those that are started and have a request left, rising */
    sightings seen;
    uint64_t total_bytes; /* 0 if unknown */
    uint64_t finished_bytes;
    const char *error; /* why the stream ended early */
} merge;

/* Reads the first request of each log, so that a wrong one sets `error` at once. */
void merge_init(merge *logs, char *const *paths, size_t count, const formats *all, bool hides_text);
void merge_clear(merge *logs);

/* Swaps `*request`, which may be NULL, for the earliest of the logs' next requests. */
bool merge_next(merge *logs, entry **request);

uint64_t merge_read_bytes(const merge *logs);

#endif
