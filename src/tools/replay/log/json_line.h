/* Reads a line that is a JSON object. A nested field is named by its path: request.headers.Host. */
#ifndef RATION_TOOLS_REPLAY_LOG_JSON_LINE_H
#define RATION_TOOLS_REPLAY_LOG_JSON_LINE_H

#include "tools/replay/log/fields.h"

/* NULL if the line is no object. It mends what servers write that is not quite JSON. The object is
 * kept in `found` until the next is loaded, and what is put there points into it. */
const rn_json *json_line_load(ration_text line, fields *found);
void json_line_put(const vocabulary *words, const rn_json *object, fields *found);

/* A value, or a list of them, as a field would hold it. It lasts as the fields do. */
ration_text json_line_text(const rn_json *value, fields *found);

/* False also for a server's own messages, which share a stream with its access log. */
bool json_line_read(const vocabulary *words, ration_text line, fields *found);

#endif
