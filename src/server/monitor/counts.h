/* What a monitor counts. Every figure only grows. */
#ifndef RATION_SERVER_MONITOR_COUNTS_H
#define RATION_SERVER_MONITOR_COUNTS_H

#include "server/monitor/histogram.h"

#include <ration/engine.h>

/* A check has one outcome: the last of these that holds. */
typedef enum check_outcome {
    OUTCOME_ALLOWED,
    OUTCOME_DEGRADED,
    OUTCOME_DELAYED,
    OUTCOME_DENIED,
    OUTCOME_SHADOW, /* for a rule only: it would have denied */
    OUTCOME_COUNT
} check_outcome;

extern const char *const outcome_names[OUTCOME_COUNT];

/* A rule that has room for a check which another rule denies counts no outcome. */
typedef struct rule_counts {
    uint64_t outcomes[OUTCOME_COUNT];
    uint64_t empty_keys; /* checks whose key had an empty part */
    uint64_t fallbacks;
} rule_counts;

typedef struct node_counts {
    uint64_t checks[OUTCOME_SHADOW];
    uint64_t denials[RATION_REASON_STORE + 1];
    uint64_t operations[RATION_REPORT + 1];
    uint64_t errors;
    uint64_t fallbacks;
    uint64_t uncounted;
    histogram latency;
    histogram store_latency;
} node_counts;

#endif
