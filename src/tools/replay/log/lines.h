/* The lines of a file that may be gzipped or in UTF-16, in bounded memory. */
#ifndef RATION_TOOLS_REPLAY_LOG_LINES_H
#define RATION_TOOLS_REPLAY_LOG_LINES_H

#include "util/text/text.h"

#include <zlib.h>

#define LINES_MAX_KIB 128
#define LINES_MAX_SIZE ((size_t)LINES_MAX_KIB * 1024)

typedef struct lines {
    gzFile file;
    char *buffer;
    char *at; /* from here to `end` is still to be handed out */
    char *end;
    struct utf16 *utf16;   /* NULL unless the file is in that */
    bool has_lone_returns; /* to end its lines */
    ration_text whole;     /* the latest line, with its white space */
    uint64_t number;       /* of the latest line, from 1 */
    bool is_too_long;      /* the latest line was, and only its start is given */
    bool is_unended;       /* the latest line has no line break, so may be cut off */
    bool at_end;
    bool ends_early; /* a gzip stream stopped before its end */
    char *error;     /* why reading stopped */
} lines;

/* The path "-" is standard input. A failure sets `error`, and then there are no lines. */
void lines_open(lines *in, const char *path);
void lines_close(lines *in);

/* The next line, with no BOM and no white space at either end. It lasts until the next call. */
bool lines_next(lines *in, ration_text *line);

ration_text lines_trim(ration_text line);

/* The latest line without its BOM and its line break, but with its spaces and tabs. */
ration_text lines_untrimmed(const lines *in);

/* For a reader that finds its own way from `at` to `end`. The first puts the latest line back. The
 * second reads on, and moves what is left to the start of the buffer, which must not be full. */
void lines_put_back(lines *in);
void lines_fill(lines *in);

/* How many of the file's own bytes have been read; 0 for a pipe. */
uint64_t lines_offset(const lines *in);

#endif
