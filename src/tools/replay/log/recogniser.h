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

    carriers carriers;
    bool is_carried;        /* the latest request was */
    bool has_envelopes;     /* some request was a JSON object's message */
    const char *carried[2]; /* the names of the first two formats that came in carriers */
} recogniser;

void recogniser_init(recogniser *reader, const formats *all);
void recogniser_clear(recogniser *reader);

/* The one try, for a line with no white space around it. JSON that shows little of a request may be
 * a carrier, so it takes more. */
static inline bool recogniser_read_usual(recogniser *reader, ration_text line, timestamp *stamp)
{
    const format *one = reader->format;
    fields *found = &reader->fields;
    bool fits = one && !reader->is_carried && line.size && *line.data != '#' &&
                formats_read(reader->formats, one, line, found) && times_of_line(found, stamp) &&
                (!one->read || fields_evidence(found, reader->formats->words) == EVIDENCE_STRONG);
    reader->lead += fits;
    return fits;
}

/* Any line, with the spaces at its end. One that `may_be_cut` could pass for a shorter format, so
 * it gets no new one. `fallback` is NULL, or the time for a line that has none. */
reading recogniser_read(recogniser *reader, ration_text line, bool may_be_cut,
                        const timestamp *fallback, timestamp *stamp);

#endif
