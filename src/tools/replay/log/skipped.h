/* The lines that gave no decision: how many, and the first few. */
#ifndef RATION_TOOLS_REPLAY_LOG_SKIPPED_H
#define RATION_TOOLS_REPLAY_LOG_SKIPPED_H

#include "util/text/text.h"

#define SKIPPED_SHOWN 5

typedef struct skipped_line {
    const char *log_name;
    uint64_t line_number;
    char *problem; /* safe to print */
} skipped_line;

/* Start from zero. */
typedef struct skipped {
    uint64_t count;
    skipped_line first[SKIPPED_SHOWN];
} skipped;

/* `log_name` must outlive the list. `text` is quoted after the problem, unless it is empty. */
void skipped_add(skipped *list, const char *log_name, uint64_t line_number, const char *problem,
                 ration_text text);
void skipped_clear(skipped *list);

/* Moves all of `more` into `list`. */
void skipped_take(skipped *list, skipped *more);

#endif
