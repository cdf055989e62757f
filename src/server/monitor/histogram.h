/* How long things took. Zeroed memory is an empty histogram. */
#ifndef RATION_SERVER_MONITOR_HISTOGRAM_H
#define RATION_SERVER_MONITOR_HISTOGRAM_H

#include <stdint.h>

#define HISTOGRAM_BOUNDS 16

extern const int64_t histogram_bounds_ns[HISTOGRAM_BOUNDS];

typedef struct histogram {
    /* Each has what is within its bound and above the one before. The last has the rest. */
    uint64_t counts[HISTOGRAM_BOUNDS + 1];
    double sum_ns;
} histogram;

void histogram_add(histogram *self, int64_t time_ns, uint64_t count);
void histogram_merge(histogram *self, const histogram *other);

#endif
