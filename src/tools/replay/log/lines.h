/* The lines of a file that may be gzipped, in bounded memory. */
#ifndef RATION_TOOLS_REPLAY_LOG_LINES_H
#define RATION_TOOLS_REPLAY_LOG_LINES_H

#include "util/text/text.h"

#include <zlib.h>

#define LINES_MAX_KIB 128

typedef struct lines {
    gzFile file;
    char *buffer;
    char *at; /* from here to `end` is still to be handed out */
    char *end;
    uint64_t number;  /* of the latest line, from 1 */
    bool is_too_long; /* the latest line was, and is given as empty */
    bool is_unended;  /* the latest line has no line break, so may be cut off */
    bool at_end;
    bool ends_early; /* a gzip stream stopped before its end */
    char *error;     /* why reading stopped */
} lines;

/* The path "-" is standard input. A failure sets `error`, and then there are no lines. */
void lines_open(lines *in, const char *path);
void lines_close(lines *in);

/* The next line, with no BOM and no white space at either end. It lasts until the next call. */
bool lines_next(lines *in, ration_text *line);

/* How many of the file's own bytes have been read; 0 for a pipe. */
uint64_t lines_offset(const lines *in);

#endif
