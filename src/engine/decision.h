/* A decision object: the public answer, and the room in which it is worked out. */
#ifndef RATION_ENGINE_DECISION_H
#define RATION_ENGINE_DECISION_H

#include "core/memory/transaction.h"
#include "engine/engine.h"
#include "policy/selection.h"

/* Who answers for a rule. */
typedef enum rn_source {
    RN_FROM_MEMORY,
    RN_FROM_LEASE,
    RN_FROM_REDIS,
    RN_FROM_FALLBACK, /* memory, under this node's share of the limit, as Redis gave no answer */
    RN_FROM_NOWHERE   /* `claim` has its answer already, and nothing was charged */
} rn_source;

/* One rule that applies to the request. */
typedef struct rn_part {
    const rn_rule *rule;
    const rn_tier *tier;         /* NULL for a direct limit */
    const rn_override *override; /* or NULL */
    rn_counter *counter;
    ration_text key; /* a direct limit's lasts only until the submitting call returns */
    rn_source source;
    rn_claim claim; /* the question and the answer, whatever the source */
    ration_rule_decision answer;

    rn_limit own_limit;     /* a direct limit, a changed one, or the share of one */
    rn_script_claim remote; /* for concurrency it has the digest from the start, as tickets do */
    uint64_t lease_asked;
    unsigned group;
    bool could_fit; /* under the whole limit */
} rn_part;

/* The decisions of one submission that complete on a store's thread, together and in order. */
typedef struct rn_waiting {
    struct rn_decision *last;
    bool gives_back;  /* one of them is a refund, a reset or a release */
    size_t job_count; /* under way */
    uint64_t deadline_ns;
    rn_task start;
    struct rn_decision *uncommitted; /* those that wait for the state file next */
    rn_commit commit;
    ration_done_fn done;
    void *context;
} rn_waiting;

typedef struct rn_decision {
    ration_decision answer; /* first, so that the public pointer is this one */
    ration_engine *engine;
    rn_generation *generation;  /* kept from one use to the next, which saves a shared count */
    rn_override_set *overrides; /* kept likewise; or NULL */
    rn_selection *selection;
    const char *error;

    ration_op op;
    int64_t now_us;
    rn_part *parts; /* in policy order */
    rn_claim **lock_order;
    size_t part_count;
    size_t part_capacity;

    bool holds_slots;
    rn_hold_id hold;
    GString *ticket;
    GString *scratch; /* a ticket's bytes, or the message */

    /* For Redis: a job for each group of claims, and its place among the decisions that wait. */
    bool needs_redis;
    bool vetoed;
    bool fell_back;
    rn_script_claim **remote_claims;
    size_t undo_count; /* of those, once they are being taken back */
    rn_remote_job *jobs;
    struct rn_decision *next;
    rn_waiting waiting; /* used in the first of them */
} rn_decision;

static inline rn_decision *rn_decision_of(ration_decision *answer)
{
    return (rn_decision *)answer;
}

/* Empties the decision and points it at the generation in force. */
void rn_decision_begin(rn_decision *decision);

/* Makes room for this many parts, before the first is added. */
void rn_decision_reserve(rn_decision *decision, size_t part_count);

/* Appends a rule of the policy, or a direct limit. The caller sets the key and its fingerprint. */
rn_part *rn_decision_add(rn_decision *decision, const rn_rule *rule, const rn_tier *tier,
                         uint64_t cost);
rn_part *rn_decision_add_direct(rn_decision *decision, const rn_direct *direct);

/* Whether a check or peek is denied, by the parts whose source is among the bits of `sources`. */
bool rn_decision_is_denied(const rn_decision *decision, unsigned sources);

/* Each of these completes the answer: from an error that outlives it, or from the claims. */
void rn_decision_fail(rn_decision *decision, ration_status status, const char *error);
void rn_decision_sum_up(rn_decision *decision);

#endif
