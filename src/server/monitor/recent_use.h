/* What one tenant was granted and denied lately: the present slice of time and those just before.
 * Slices start at multiples of their length, so the figures of two tenants cover the same time. */
#ifndef RATION_SERVER_MONITOR_RECENT_USE_H
#define RATION_SERVER_MONITOR_RECENT_USE_H

#include <stdint.h>

#define USE_SLICES 6

typedef struct use_counts {
    uint64_t granted; /* units */
    uint64_t allowed, denied;
} use_counts;

typedef struct recent_use {
    int64_t slice_us;
    int64_t ends_us;               /* the newest slice */
    use_counts total;              /* of the slices */
    use_counts slices[USE_SLICES]; /* newest first */
} recent_use;

/* The length of a slice for a rule with that period: a minute to an hour in all. */
int64_t recent_use_slice_us(int64_t period_us);

void recent_use_start(recent_use *use, int64_t slice_us, int64_t now_us);

/* Drops the slices that are too old by then. The rest of these functions expect that. */
void recent_use_age(recent_use *use, int64_t now_us);

/* These two do nothing for a time whose slice has gone. */
void recent_use_add(recent_use *use, int64_t time_us, use_counts added);
void recent_use_correct(recent_use *use, int64_t time_us, uint64_t estimate, uint64_t cost);

/* Takes the newest units back first. */
void recent_use_refund(recent_use *use, uint64_t units);

static inline int64_t recent_use_since_us(const recent_use *use)
{
    return use->ends_us - USE_SLICES * use->slice_us;
}

#endif
