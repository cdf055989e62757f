#include "tools/pace/queue.h"

#include "util/quantity/quantity.h"

#include <inttypes.h>

/* A worker that is stopped wastes its place, so places are not given out without end. */
#define LONGEST_QUEUE_US (3600 * RN_SECOND_US)

static pace_limit per_day(const pace_limit *limit)
{
    uint64_t count = pace_units_in(limit, RN_DAY_US);
    bool is_exact =
        (rn_wide)count * (uint64_t)limit->period_us == (rn_wide)limit->count * RN_DAY_US;
    return is_exact ? (pace_limit){count, RN_DAY_US, limit->burst} : *limit;
}

pace_queue pace_queue_of(const pace_limit *limit, const char *key, bool counts_bytes)
{
    pace_queue queue = {.limit = per_day(limit)};
    uint64_t size = limit->burst + 1 + pace_units_in(limit, LONGEST_QUEUE_US);
    queue.size = MIN(size, RATION_MAX_COUNT);
    queue.key = g_strdup_printf("pace:%s:%" PRId64 ":%s", counts_bytes ? "bytes" : "lines",
                                queue.limit.period_us, key);
    return queue;
}

int64_t pace_queue_wait_us(const pace_queue *queue, uint64_t units, int64_t delay_us)
{
    int64_t lead_us =
        pace_time_for_us(&queue->limit, (uint64_t)rn_excess(queue->limit.burst, units));
    return MAX(delay_us - lead_us, 0);
}
