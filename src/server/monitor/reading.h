/* A server's figures at one time. Any thread may take a reading. */
#ifndef RATION_SERVER_MONITOR_READING_H
#define RATION_SERVER_MONITOR_READING_H

#include "policy/policy.h"
#include "server/monitor/counts.h"
#include "server/monitor/monitor.h"

/* Counts go by a rule's name, so they outlast any reload that keeps the name. */
typedef struct rule_reading {
    const char *name;
    const rn_rule *rule;    /* NULL for a direct limit */
    uint64_t current_count; /* of the rule's own terms */
    rule_counts counts;
} rule_reading;

typedef struct store_reading {
    const char *name;
    bool is_up;
    unsigned node_count; /* 0 unless the store is shared */
} store_reading;

/* What the server knows of reloading. The texts are for g_free. */
typedef struct reload_reading {
    char *hash; /* of the files in force */
    uint64_t successes, failures;
    int64_t time_us; /* of the last attempt, or 0 */
    char *mistakes;  /* a line for each that the files had when last read, or NULL */
} reload_reading;

typedef struct monitor_reading {
    int64_t now_us, started_us;
    size_t thread_count;
    node_counts counts;
    GPtrArray *rules; /* of rule_reading: the policy's, then the direct limits that were used */
    ration_usage usage;
    size_t memory_cap;
    store_reading stores[3];
    size_t store_count;
    size_t override_count;
    reload_reading reload; /* for the caller to fill in */
    ration_policy *policy;
} monitor_reading;

void reading_take(monitor *watching, monitor_reading *reading);
void reading_clear(monitor_reading *reading);
void reload_reading_clear(reload_reading *reload);

#endif
