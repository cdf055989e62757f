/* A shared limit as a leaky bucket. Each worker joins the queue and is told when its turn comes, so
 * turns are evenly spaced and go round in order, whatever the workers' clocks say. */
#ifndef RATION_TOOLS_PACE_QUEUE_H
#define RATION_TOOLS_PACE_QUEUE_H

#include "tools/pace/schedule.h"

#include <stdbool.h>

typedef struct pace_queue {
    pace_limit limit; /* per day where that is exact, so that 1/s and 60/min meet in one bucket */
    uint64_t size;    /* of the bucket */
    char *key;        /* to be freed */
} pace_queue;

pace_queue pace_queue_of(const pace_limit *limit, const char *key, bool counts_bytes);

/* How long `units` wait when the bucket gave them `delay_us`. A burst goes ahead of its place. */
int64_t pace_queue_wait_us(const pace_queue *queue, uint64_t units, int64_t delay_us);

#endif
