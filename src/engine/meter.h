/* The insides of a meter, for the statistics that add meters up. */
#ifndef RATION_ENGINE_METER_H
#define RATION_ENGINE_METER_H

#include "engine/decision.h"
#include "engine/reason.h"

#define RN_METER_SHORTCUTS 256

static const char *const rn_outcome_names[] = {
    [RATION_OUTCOME_ALLOWED] = "allowed", [RATION_OUTCOME_DEGRADED] = "degraded",
    [RATION_OUTCOME_DELAYED] = "delayed", [RATION_OUTCOME_DENIED] = "denied",
    [RATION_OUTCOME_SHADOW] = "shadow",
};

/* The counts of one rule's name, or of one counter of direct limits. */
typedef struct rn_tally {
    uint64_t id; /* a counter's `tally_id` */
    uint64_t checks[G_N_ELEMENTS(rn_outcome_names)];
    uint64_t empty_keys;
    uint64_t fallbacks;
    uint64_t expired[RN_OPERATION_COUNT];
    bool is_direct;
    char name[];
} rn_tally;

/* A meter counts each decision in one of the arrays, and leaves their totals to the reader. */
typedef struct rn_counts {
    uint64_t checks[G_N_ELEMENTS(rn_outcome_names)];
    uint64_t denials[G_N_ELEMENTS(rn_reasons)];
    uint64_t operations[RN_OPERATION_COUNT];
    uint64_t errors;
    uint64_t fallbacks;
    uint64_t uncounted;
    uint64_t expired[RN_OPERATION_COUNT];
} rn_counts;

struct ration_meter {
    ration_engine *engine;
    ration_denial_fn *on_denial; /* or NULL */
    void *context;
    ration_share_fn *on_share; /* or NULL */
    void *share_context;
    rn_spinlock lock; /* taken once for a batch, and by a reader for one small piece at a time */
    rn_counts counts;
    GHashTable *tallies; /* by id */
    guint sweep_at;      /* that many of them */
    rn_tally *shortcuts[RN_METER_SHORTCUTS];
};

void rn_meter_free(void *meter);

#endif
