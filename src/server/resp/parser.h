/* From bytes to commands: arrays of bulk strings, or inline lines as typed into a terminal. Time is
 * linear however the input is split, and memory follows what came, not what was announced. */
#ifndef RATION_SERVER_RESP_PARSER_H
#define RATION_SERVER_RESP_PARSER_H

#include "server/request/input.h"

#define RESP_MAX_WORDS (1 + MAX_BATCH_ITEMS) /* a command's name and its arguments */
#define RESP_MAX_COMMAND_SIZE (1024 * 1024)

/* One command, or why there is none. */
typedef struct resp_frame {
    ration_text words[RESP_MAX_WORDS];
    size_t word_count;
    GString *unquoted; /* room for the words of an inline command */
    const char *error; /* static, with no line break */
} resp_frame;

/* Start from zero. */
typedef struct resp_parser {
    GString *held;     /* the start of a command, or NULL */
    size_t checked;    /* how much of it needs no second look */
    size_t words_left; /* of an array, once its length is known */
} resp_parser;

typedef enum resp_outcome {
    RESP_PARTIAL,  /* all the input was taken */
    RESP_COMPLETE, /* the frame has the words, which are none for an empty command */
    RESP_BROKEN    /* the frame has the error, and no more may be read */
} resp_outcome;

/* Takes one command from the start of `input`, which is not empty. The bounds are tighter for a
 * client that is not `authenticated`. Words point into the input, the frame or the parser. */
resp_outcome resp_parse(resp_parser *parser, ration_text *input, bool authenticated,
                        resp_frame *frame);

/* Due after any outcome but RESP_PARTIAL, when the words are no longer needed. */
static inline void resp_parser_clear(resp_parser *parser)
{
    if (parser->held)
        g_string_free(parser->held, TRUE);
    *parser = (resp_parser){0};
}

#endif
