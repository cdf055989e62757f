/* Works out, from lines that could not be read, the flags that would read them. */
#ifndef RATION_TOOLS_REPLAY_LOG_ADVICE_H
#define RATION_TOOLS_REPLAY_LOG_ADVICE_H

#include "tools/replay/log/fields.h"

/* `samples` are the first lines of a log, as strings. The advice is a sentence or two, safe to
 * print and to g_free. It holds no value from the lines if `hides_text`. NULL if there is none. */
char *advice_on_refusal(const vocabulary *words, const GPtrArray *samples, bool hides_text);

/* For a log that was read but gave no client: a --field for `ip`, or NULL. */
char *advice_on_ip(const vocabulary *words, const GPtrArray *samples, bool hides_text);

#endif
