/* Before the time, Common format has text that a client chooses and no quotes enclose: its user
 * name, and perhaps X-Forwarded-For or the host. That text can look like other fields, a comment or
 * a carrier. Mending escapes it, so that the line reads as its neighbours do. */
#ifndef RATION_TOOLS_REPLAY_LOG_MENDING_H
#define RATION_TOOLS_REPLAY_LOG_MENDING_H

#include "tools/replay/log/formats.h"

/* In how many ways the line fits the format once it is mended: 0, 1, or 2 for several. If that is
 * 1, `found` has its values, which point into `room`. */
size_t mending_read(const formats *all, const format *one, ration_text line, GString *room,
                    fields *found);

#endif
