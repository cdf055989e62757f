/* The time of a line, from its fields. */
#ifndef RATION_TOOLS_REPLAY_LOG_TIMES_H
#define RATION_TOOLS_REPLAY_LOG_TIMES_H

#include "tools/replay/log/fields.h"
#include "util/quantity/timestamp.h"

/* As rn_timestamp_read, and also as consoles and spreadsheets show a time, where that has only one
 * meaning: "Mar 1, 2027 @ 10:00:00.000" but not "3/1/2027 10:00:00". */
bool times_read(ration_text text, timestamp *stamp);

/* From the time, the date, or both. */
bool times_of_line(const fields *found, timestamp *stamp);

#endif
