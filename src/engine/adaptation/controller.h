/* Finds a backend's capacity from reports of how its requests went. Any thread may call. */
#ifndef RATION_ENGINE_ADAPTATION_CONTROLLER_H
#define RATION_ENGINE_ADAPTATION_CONTROLLER_H

#include "core/base/spinlock.h"

#include <stdint.h>

typedef struct rn_goal {
    uint64_t min_count, max_count;
    int64_t target_us;
} rn_goal;

/* The reports that are judged together. */
typedef struct rn_sample {
    int64_t opened_at_us;
    uint64_t count, failures;
    double latency_us;  /* the sum over the requests that did not fail */
    double scatter_us2; /* the sum of the squared differences from each of those to the next */
} rn_sample;

/* Zeroed memory is a controller at the top of its range. */
typedef struct rn_controller {
    _Atomic uint64_t count; /* 0 for the top */
    rn_spinlock lock;
    rn_sample sample;
    bool has_judged, has_latency;
    double level; /* the count, with its fraction */
    double last_report_us;
    double latency_us;      /* the mean, with chance smoothed out */
    double noise_us;        /* how far the samples stray from that */
    double failure_excess;  /* recent failures beyond the tolerated share */
    double idle_latency_us; /* the backend's own, with no queue */
    double anchor_level;    /* from which the count has been lowered to shorten the queue */
    unsigned calm_streak;   /* samples in a row with latency under the aim */
} rn_controller;

void rn_controller_report(rn_controller *controller, const rn_goal *goal, int64_t now_us,
                          int64_t latency_us, bool failed);

static inline uint64_t rn_controller_count(const rn_controller *controller, const rn_goal *goal)
{
    uint64_t count = atomic_load_explicit(&controller->count, memory_order_relaxed);
    if (count == 0 || count > goal->max_count)
        return goal->max_count;
    return count < goal->min_count ? goal->min_count : count;
}

#endif
