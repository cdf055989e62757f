/* Reads a line that is a JSON object. A nested field is named by its path: request.headers.Host. */
#ifndef RATION_TOOLS_REPLAY_LOG_JSON_LINE_H
#define RATION_TOOLS_REPLAY_LOG_JSON_LINE_H

#include "tools/replay/log/fields.h"

/* False also for a server's own messages, which share a stream with its access log. */
bool json_line_read(const vocabulary *words, ration_text line, fields *found);

#endif
