/* A server's figures at one time. Any thread may take a reading. */
#ifndef RATION_SERVER_MONITOR_READING_H
#define RATION_SERVER_MONITOR_READING_H

#include "policy/policy.h"
#include "server/monitor/histogram.h"
#include "server/monitor/monitor.h"

/* What the server knows of reloading. The texts are for g_free. */
typedef struct reload_reading {
    char *hash; /* of the files in force */
    uint64_t successes, failures;
    int64_t time_us; /* of the last attempt, or 0 */
    char *mistakes;  /* a line for each that the files had when last read, or NULL */
} reload_reading;

/* What the server has done with the events of `notify_at`. */
typedef struct event_counts {
    _Atomic uint64_t announced, failures, waiting;
} event_counts;

typedef struct monitor_reading {
    int64_t now_us, started_us;
    size_t thread_count;
    ration_statistics *statistics;
    histogram latency, store_latency;
    ration_usage usage;
    ration_store_health stores[3];
    size_t store_count;
    uint64_t forgotten_count;

    /* For the caller to fill in. */
    reload_reading reload;
    struct {
        uint64_t announced, failures, waiting;
    } events;
} monitor_reading;

void reading_take(monitor *watching, monitor_reading *reading);
void reading_clear(monitor_reading *reading);
void reload_reading_clear(reload_reading *reload);

/* NULL for a direct limit. */
static inline const rn_rule *reading_rule(const ration_statistics *statistics,
                                          const ration_rule_statistics *counts)
{
    return counts->rule_index == RATION_DIRECT ? NULL
                                               : &statistics->policy->rules[counts->rule_index];
}

/* For what reading_rule returns. */
static inline bool reading_has_tickets(const rn_rule *rule)
{
    return rule && (rule->reserve_for_us || rn_holds_slots(rule->algorithm));
}

#endif
