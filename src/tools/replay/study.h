/* A closer look at one rule's traffic: each key's peak, the rate algorithms side by side with the
 * rule as it is written, and a trace from which to suggest a limit. */
#ifndef RATION_TOOLS_REPLAY_STUDY_H
#define RATION_TOOLS_REPLAY_STUDY_H

#include "core/algorithm/algorithm.h"
#include "tools/replay/basis.h"
#include "tools/replay/tally.h"
#include "tools/replay/trace.h"

typedef struct key_study {
    uint32_t index;
    unsigned denied_by; /* a bit for each contender */
    uint64_t asked;     /* the cost in the last period */
    uint64_t peak;      /* the most that has been */
    struct lane {
        rn_state state;
        uint64_t granted; /* in the last period */
    } lanes[];            /* one for each contender */
} key_study;

typedef struct contender {
    const rn_algorithm *algorithm; /* NULL for the rule as it is written */
    counts counts;
    uint64_t keys_denied;
    uint64_t most_granted; /* to one key in one period */
    uint64_t differences;  /* from the sliding log's verdicts */
} contender;

typedef struct study {
    const rn_rule *rule;
    GPtrArray *keys; /* key_study, by index */
    GArray *recent;  /* the requests of the last period, from `recent_start` on */
    guint recent_start;

    contender contenders[1 + RN_ALGORITHM_COUNT]; /* the rule as written is the first */
    size_t contender_count;                       /* 0 for no comparison */
    size_t exact_index;                           /* of the sliding log */
    rn_pool pool;
    rn_account account;
    bool ran_out_of_memory;
    bool scaled_periods; /* a bucket's tier or key had a period that a window could not have */

    bool keeps_trace;
    trace trace;
    GPtrArray *bases; /* the different ones in the trace */
    GHashTable *basis_indexes;
} study;

/* A request that the rule has decided. */
typedef struct sample {
    int64_t time_us; /* it never goes back */
    uint64_t cost;
    const ration_rule_decision *answer;
    bool was_granted; /* no other rule denied it either */
    bool was_delayed;
    rn_selection *selection; /* for basis_of, if there is a trace */
} sample;

/* The rule is one of a rate. `shared` is NULL for no trace. */
study *study_new(const rn_rule *rule, bool compares, size_t memory_bytes, spool *shared);

/* Before its keys are freed. */
void study_free(study *look);

void study_add(study *look, key_tally *key, const sample *request);

#endif
