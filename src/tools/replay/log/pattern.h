/* Reads lines of text by a pattern in the syntax of nginx's log_format. */
#ifndef RATION_TOOLS_REPLAY_LOG_PATTERN_H
#define RATION_TOOLS_REPLAY_LOG_PATTERN_H

#include "tools/replay/log/fields.h"

/* How a server writes awkward bytes in a value. */
typedef enum escaping {
    ESCAPE_BACKSLASH, /* \" and \x22 */
    ESCAPE_NONE
} escaping;

typedef struct pattern pattern;

/* `$name` and `${name}` are fields, and the rest must be there as it is. */
pattern *pattern_new(const char *text, escaping escapes, const vocabulary *words);
void pattern_free(pattern *form);

bool pattern_fills(const pattern *form, size_t role);

/* Whether the whole line fits. The values may point into it. */
bool pattern_read(const pattern *form, ration_text line, fields *found);

#endif
