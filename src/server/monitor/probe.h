/* The insides of a monitor, for the files that read it. */
#ifndef RATION_SERVER_MONITOR_PROBE_H
#define RATION_SERVER_MONITOR_PROBE_H

#include "server/monitor/counts.h"
#include "server/monitor/monitor.h"
#include "server/monitor/record.h"

#define PROBE_SHORTCUTS 256

/* The counts of one rn_counter, which outlast it for as long as its rule's name stays. */
typedef struct rule_tally {
    uint64_t id; /* the counter's, plus `named_since`, so that a rule which returns has a new one */
    uint64_t named_since;
    shared_name *name; /* NULL in a spare one */
    bool is_direct;
    rule_counts counts;
} rule_tally;

/* The rule of the generation that a tally counts for, or NULL. */
static inline const rn_rule *tally_rule(const rule_tally *tally, const rn_generation *generation)
{
    const rn_rule *rule = rn_policy_find_rule(generation->policy, ration_text_of(tally->name));
    return rule && generation->counters[rule->index]->named_since == tally->named_since ? rule
                                                                                        : NULL;
}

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
    rule_tally *shortcuts[PROBE_SHORTCUTS]; /* also by id */
} monitor_probe;

struct monitor {
    ration_engine *engine;
    int64_t started_us;
    GPtrArray *probes;
};

#endif
