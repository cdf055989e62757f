/* The words of an inline command, quoted as in redis-cli. */
#ifndef RATION_SERVER_RESP_INLINE_H
#define RATION_SERVER_RESP_INLINE_H

#include "util/text/text.h"

/* Takes a word from the start of `line`, and writes it without its quotes and escapes to `room`,
 * which is as large as the line. False if a quote is left open, or closed inside a word. */
bool resp_inline_word(ration_text *line, char *room, ration_text *word);

#endif
