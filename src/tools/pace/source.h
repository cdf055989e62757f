/* Where workers that share a limit get their turns. */
#ifndef RATION_TOOLS_PACE_SOURCE_H
#define RATION_TOOLS_PACE_SOURCE_H

#include <glib.h>
#include <stdint.h>

typedef enum pace_verdict {
    PACE_GRANTED, /* `units` may pass after the wait */
    PACE_LATER,   /* ask again after the wait */
    PACE_DOWN,    /* no answer, which time may mend */
    PACE_REFUSED  /* an answer that takes a person to mend */
} pace_verdict;

typedef struct pace_turn {
    pace_verdict verdict;
    uint64_t units; /* from 1 to as many as were asked for */
    int64_t wait_us;
    char cause[512]; /* of PACE_DOWN and PACE_REFUSED; never with a password */
} pace_turn;

typedef struct pace_source {
    /* Waits, for a bounded time. Asking for 0 units takes none, and shows whether it works. */
    pace_turn (*ask)(struct pace_source *source, uint64_t units);
    void (*free)(struct pace_source *source);
} pace_source;

pace_turn pace_no_turn(pace_verdict verdict, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
