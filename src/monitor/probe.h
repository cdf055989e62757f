/* The insides of a monitor, for the files that read it. */
#ifndef RATION_MONITOR_PROBE_H
#define RATION_MONITOR_PROBE_H

#include "monitor/counts.h"
#include "monitor/monitor.h"
#include "monitor/record.h"

#define PROBE_SHORTCUTS 256

/* The counts of one rn_counter, which outlast it while its rule's name is in the policy. */
typedef struct rule_tally {
    uint64_t counter_id;
    GRefString *name; /* NULL in a spare one */
    bool is_direct;
    rule_counts counts;
} rule_tally;

typedef struct monitor_probe {
    /* Its thread takes it once for each round, and a reader for one small piece at a time. */
    rn_spinlock lock;
    node_counts counts; /* without the sums of denials and of checks, which a reading adds */
    GPtrArray *tallies; /* each keeps its place, as a reader may be part of the way through */
    denial_record record;

    /* For its thread alone. */
    ration_engine *engine;
    GPtrArray *spare_tallies;
    guint sweep_at; /* tallies in use */
    GHashTable *tallies_by_id;
    rule_tally *shortcuts[PROBE_SHORTCUTS]; /* also by a counter's id */
} monitor_probe;

struct monitor {
    ration_engine *engine;
    int64_t started_us;
    GPtrArray *probes;
};

#endif
