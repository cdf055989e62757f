#include "server/monitor/histogram.h"

#define US INT64_C(1000)
#define MS (1000 * US)

const int64_t histogram_bounds_ns[HISTOGRAM_BOUNDS] = {
    1 * US, 5 * US,    10 * US, 25 * US, 50 * US, 100 * US, 250 * US, 500 * US,
    1 * MS, 2500 * US, 5 * MS,  10 * MS, 25 * MS, 50 * MS,  250 * MS, 1000 * MS};

void histogram_add(histogram *self, int64_t time_ns, uint64_t count)
{
    int bucket = 0;
    while (bucket < HISTOGRAM_BOUNDS && time_ns > histogram_bounds_ns[bucket])
        bucket++;
    self->counts[bucket] += count;
    self->sum_ns += (double)time_ns * (double)count;
}

void histogram_merge(histogram *self, const histogram *other)
{
    for (int bucket = 0; bucket <= HISTOGRAM_BOUNDS; bucket++)
        self->counts[bucket] += other->counts[bucket];
    self->sum_ns += other->sum_ns;
}
