/* The time of a line, from its fields. */
#ifndef RATION_TOOLS_REPLAY_LOG_TIMES_H
#define RATION_TOOLS_REPLAY_LOG_TIMES_H

#include "tools/replay/log/fields.h"
#include "util/quantity/timestamp.h"

/* As rn_timestamp_read, and also as consoles and spreadsheets show a time, where that has only one
 * meaning: "Mar 1, 2027 @ 10:00:00.000" but not "3/1/2027 10:00:00". */
bool times_read(ration_text text, timestamp *stamp);

/* A number that is a Unix time before this, 1990, is small: more likely a duration or a count. */
#define TIMES_PLAUSIBLE_US INT64_C(631152000000000)

/* A field named like a time may hold a small number. This keeps it for when the line has nothing
 * better, and gives true. A field that a flag names is never set aside. */
bool times_set_aside(fields *found, const field_use *use, ration_text value);

/* From the time, the date, or both. */
bool times_of_line(const fields *found, timestamp *stamp);

typedef struct latest_time {
    char text[sizeof "2027-03-01T10:00:00.123456789+00:00"];
    size_t size;
    timestamp stamp;
} latest_time;

/* The same, and quicker for a line with the time of the one before. `latest` is all zero at first.
 */
bool times_of_next_line(const fields *found, latest_time *latest, timestamp *stamp);

/* Whether `stamp`, from times_of_line, is only a small number; and whether it is one that nobody
 * named, so that a carrier's time is better. */
bool times_is_small(const fields *found, const timestamp *stamp);
bool times_is_last_resort(const fields *found, const timestamp *stamp);

/* Reads a small number again as a spreadsheet's count of days. False, with `stamp` unchanged,
 * unless that is in this century. */
bool times_read_days(const fields *found, timestamp *stamp);

#endif
