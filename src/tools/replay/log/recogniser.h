/* Reads the lines of one log, whichever carriers and formats they come in, and remembers what
 * fitted so that most lines take one try. */
#ifndef RATION_TOOLS_REPLAY_LOG_RECOGNISER_H
#define RATION_TOOLS_REPLAY_LOG_RECOGNISER_H

#include "tools/replay/log/carriers.h"
#include "tools/replay/log/formats.h"
#include "tools/replay/log/times.h"

typedef enum reading {
    READ_REQUEST,
    READ_NOTHING, /* an empty line, a comment, a directive, or a part of a line */
    READ_UNREADABLE,
    READ_TOO_LONG
} reading;

typedef struct recogniser {
    const formats *formats;
    fields fields;     /* of the latest request */
    ration_text inner; /* the latest line that took more than one try, without its carriers */

    const format *format; /* the first to try */
    const format *other;  /* the latest other one that fitted; the second to try */
    int64_t lead;         /* how many more lines `format` has read than others have */
    format declared;      /* by a W3C directive */
    bool has_plain_start; /* a line has shown that the user name follows the peer and a dash */
    GString *mended;
    latest_time latest;

    carriers carriers;
    size_t depth;           /* how many the latest request came in */
    bool is_from_node;      /* the first request was in the form of a Kubernetes node's file */
    bool has_envelopes;     /* some request was a JSON object's message */
    const char *carried[2]; /* the names of the first two formats that came in carriers */
    const char *bare;       /* and of the first that came in none */
} recogniser;

void recogniser_init(recogniser *reader, const formats *all);
void recogniser_clear(recogniser *reader);

/* The names of two formats, of which at least one came in a carrier. The second is NULL if there
 * were no such two. */
void recogniser_mixed(const recogniser *reader, const char *names[2]);

/* The one try, for a line with no white space around it. JSON that shows little of a request may be
 * a carrier, so it takes more. */
static inline bool recogniser_read_usual(recogniser *reader, ration_text line, timestamp *stamp)
{
    const format *one = reader->format;
    fields *found = &reader->fields;
    bool fits = one && reader->depth == 0 && line.size && *line.data != '#' &&
                formats_read(reader->formats, one, line, found) &&
                times_of_next_line(found, &reader->latest, stamp) &&
                (!one->read || fields_evidence(found, reader->formats->words) == EVIDENCE_STRONG);
    reader->lead += fits;
    return fits;
}

/* Any line, with the spaces at its end. One that `may_be_cut` could pass for a shorter format, so
 * it gets no new one. `fallback` is NULL, or the time for a line that has none. */
reading recogniser_read(recogniser *reader, ration_text line, bool may_be_cut,
                        const timestamp *fallback, timestamp *stamp);

#endif
