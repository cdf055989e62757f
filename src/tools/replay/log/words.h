/* Text as a row of words, each bare or quoted, and perhaps named: 7 "a b" rt=0.2 fwd="::1". */
#ifndef RATION_TOOLS_REPLAY_LOG_WORDS_H
#define RATION_TOOLS_REPLAY_LOG_WORDS_H

#include "tools/replay/log/fields.h"

typedef struct word {
    ration_text name;  /* empty if it has none */
    ration_text value; /* without its quotes, but still escaped */
    bool is_quoted;
} word;

/* Takes the next word off `rest`. A space after a comma does not end one. */
bool word_take(ration_text *rest, word *taken);

/* With \" and \x22 undone. It lasts as the fields do. */
ration_text word_unescaped(ration_text value, fields *found);

bool word_is_address(ration_text text);

/* With no port, so not an upstream's. */
bool word_is_bare_address(ration_text text);

/* Reads a line of named words only, known as logfmt. False unless it tells of a request. */
bool words_read_logfmt(const vocabulary *words, ration_text line, fields *found);

/* Finds X-Forwarded-For, a duration and named fields in what follows Common or Combined format.
 * Gives whether the header has a place there, even if it is a dash. */
bool words_read_trailing(const vocabulary *words, ration_text rest, fields *found);

#endif
