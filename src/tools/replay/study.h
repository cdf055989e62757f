/* A closer look at one rule's traffic, apart from the other rules: each key's peak, the rate
 * algorithms side by side, and a trace from which to suggest a limit. */
#ifndef RATION_TOOLS_REPLAY_STUDY_H
#define RATION_TOOLS_REPLAY_STUDY_H

#include "policy/selection.h"
#include "tools/replay/tally.h"
#include "tools/replay/trace.h"

typedef struct key_study {
    uint64_t index;
    uint64_t asked; /* the cost in the last period */
    uint64_t peak;  /* the most that has been */
    uint64_t admitted[RN_ALGORITHM_COUNT];
    unsigned denied_by; /* a bit for each algorithm */
    bool is_tiered;     /* it has been under a tier's limit, so is no evidence for the rule's own */
} key_study;

typedef struct contender {
    ration_counter *counter;
    counts counts;
    uint64_t keys_denied;
    uint64_t most_admitted; /* to one key in one period */
    uint64_t differences;   /* from the sliding log's verdicts */
} contender;

typedef struct study {
    const rn_rule *rule;
    GPtrArray *keys; /* key_study, by index */
    GArray *recent;  /* the requests of the last period, from `recent_start` on */
    guint recent_start;
    ration_engine *engine; /* for the contenders; NULL for no comparison */
    ration_decision *decision;
    contender contenders[RN_ALGORITHM_COUNT]; /* only those of rates take part */
    bool ran_out_of_memory;
    bool keeps_trace;
    trace trace;
} study;

size_t study_contender_count(void);

/* The rule is one of a rate. `engine` and `shared` may be NULL, to leave out their parts. */
study *study_new(const rn_rule *rule, ration_engine *engine, spool *shared);
void study_free(study *look);

/* The time is that of the engine's clock, and never goes back. */
void study_add(study *look, key_tally *key, const rn_selected *request, int64_t time_us);

#endif
