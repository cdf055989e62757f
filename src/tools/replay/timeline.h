/* Counts over the whole of a log in a bounded number of steps, which widen as the log goes on. */
#ifndef RATION_TOOLS_REPLAY_TIMELINE_H
#define RATION_TOOLS_REPLAY_TIMELINE_H

#include "tools/replay/tally.h"

#define TIMELINE_STEPS 240

/* Start from zero. Until it is finished it holds only the steps that have requests, so a stray date
 * takes one step, and does not widen the others. */
typedef struct timeline {
    int64_t step_us;
    int64_t end_us; /* of the last step */
    size_t count;
    moment steps[2 * TIMELINE_STEPS]; /* each starts at a multiple of `step_us` */
    uint64_t early_count, late_count; /* requests that timeline_finish left out */
} timeline;

void timeline_extend(timeline *line, int64_t time_us);

/* Time never goes back. */
static inline void timeline_add(timeline *line, int64_t time_us, counts answer)
{
    if (time_us >= line->end_us)
        timeline_extend(line, time_us);
    counts_add(&line->steps[line->count - 1].counts, answer);
}

/* Leaves out the few requests that are dated far from the rest, and makes the rest into at most
 * TIMELINE_STEPS steps with no gaps. */
void timeline_finish(timeline *line);

#endif
