/* Counts over the whole of a log in a bounded number of steps, which widen as the log goes on. */
#ifndef RATION_TOOLS_REPLAY_TIMELINE_H
#define RATION_TOOLS_REPLAY_TIMELINE_H

#include "tools/replay/tally.h"

#define TIMELINE_STEPS 240

/* Start from zero. */
typedef struct timeline {
    int64_t start_us; /* a multiple of `step_us` */
    int64_t step_us;
    int64_t end_us;
    size_t count;
    counts steps[TIMELINE_STEPS];
} timeline;

void timeline_extend(timeline *line, int64_t time_us);

/* Time never goes back. */
static inline void timeline_add(timeline *line, int64_t time_us, counts answer)
{
    if (time_us >= line->end_us)
        timeline_extend(line, time_us);
    counts_add(&line->steps[line->count - 1], answer);
}

#endif
