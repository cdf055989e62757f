/* The log formats, ready to read lines with. */
#ifndef RATION_TOOLS_REPLAY_LOG_FORMATS_H
#define RATION_TOOLS_REPLAY_LOG_FORMATS_H

#include "tools/replay/log/columns.h"
#include "tools/replay/log/pattern.h"

typedef bool line_reader(const vocabulary *words, ration_text line, fields *found);

/* How a line in Common or Combined format starts. */
typedef enum line_start {
    START_OTHER,
    START_PEER,      /* or X-Forwarded-For in its place */
    START_HOST,      /* then the peer */
    START_FORWARDED, /* with no quotes, then the peer */
    START_LIKE_USER  /* the peer, then X-Forwarded-For where a user name could be */
} line_start;

/* It has one of the three ways to read a line. */
typedef struct format {
    const char *name;
    pattern *pattern;
    line_reader *read;
    columns *columns; /* as a W3C directive declared them */
    line_start start;
} format;

typedef struct formats {
    format *items; /* in the order in which to try them */
    size_t count;
    const vocabulary *words;
    bool is_given;  /* by the user, as the only one */
    char *expected; /* for an error: what a line should look like */
} formats;

/* The known formats, or only `log_format` if that is not NULL. Returns a mistake to g_free, or
 * NULL. Clear them either way. */
char *formats_init(formats *all, const char *log_format, const vocabulary *words);
void formats_clear(formats *all);

/* Whether the line is in that format. The values may point into it. */
bool formats_read(const formats *all, const format *one, ration_text line, fields *found);

#endif
