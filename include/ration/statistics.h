/* Statistics: what an engine has decided, as a whole and by rule. An engine counts only the
 * decisions that are shown to one of its meters, so the rest cost nothing. Part of ration/engine.h,
 * whose conventions hold here.
 *
 * Structs  These may grow at their end, so use them through the library's pointers and make none.
 */
#ifndef RATION_STATISTICS_H
#define RATION_STATISTICS_H

#include <ration/engine.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Counting ---- */

/* What a check came to, as a whole or for one rule: the last of these that holds. A rule that had
 * room but was not charged, as another denied or as it only `peeks`, has no outcome. */
typedef enum ration_outcome {
    RATION_OUTCOME_ALLOWED = 0,
    RATION_OUTCOME_DEGRADED = 1,
    RATION_OUTCOME_DELAYED = 2,
    RATION_OUTCOME_DENIED = 3, /* each `any_of` limit too, if all of them deny */
    RATION_OUTCOME_SHADOW = 4  /* for a rule only: it would have denied, but had no say */
} ration_outcome;

/* Such as "degraded". Static. NULL for a value out of range. */
RATION_API const char *ration_outcome_name(ration_outcome outcome);

/* A rule that denied a check, or would have. */
typedef struct ration_denial {
    ration_decision *decision;
    size_t index;      /* of the rule in the decision */
    uint64_t key_hash; /* as in ration_rule_detail */
    int64_t time_us;   /* of the check, by the engine's clock */
    int64_t retry_after_us;
    ration_reason reason;
    bool shadow; /* its outcome is RATION_OUTCOME_SHADOW */
} ration_denial;

/* Runs within ration_meter_count, under the meter's lock, so it should be brief. It may read the
 * decision, but must not call the engine or a meter. */
typedef void ration_denial_fn(void *context, const ration_denial *denial);

/* It lasts as long as its engine. Threads may share one, but take turns at its lock, so give each
 * busy thread its own. */
typedef struct ration_meter ration_meter;

/* `on_denial` may be NULL. */
RATION_API ration_status ration_engine_add_meter(ration_engine *engine, ration_denial_fn *on_denial,
                                                 void *context, ration_meter **meter);

/* What a rule with `fair_by` gave a tenant, took back or refused. Repeats are left out, and so is
 * a check for which the rule had room while another denied it. */
typedef struct ration_share {
    ration_decision *decision;
    size_t index;         /* of the rule in the decision */
    int64_t time_us;      /* by the engine's clock */
    uint64_t reservation; /* the same in an allowed check and its settlement; else 0 */
    ration_op op;         /* a check, a charge, a refund, or a settlement that had not expired */
    bool denied;          /* or would have been, by a shadow rule */
} ration_share;

/* Runs as a ration_denial_fn does. */
typedef void ration_share_fn(void *context, const ration_share *share);

/* A NULL `on_share` ends the calls. */
RATION_API void ration_meter_watch_shares(ration_meter *meter, ration_share_fn *on_share,
                                          void *context);

/* Counts complete decisions of the meter's engine. It allocates only when it first meets a rule. */
RATION_API void ration_meter_count(ration_meter *meter, ration_decision *const *decisions,
                                   size_t count);

/* ---- Reading ---- */

/* The sums of an engine's meters, which only grow, and how the engine stood when they were read. */
typedef struct ration_statistics {
    uint64_t errors;    /* requests that could not be decided, and count as nothing else */
    uint64_t fallbacks; /* decisions that `fell_back` */
    uint64_t uncounted;
    size_t rule_count;
    size_t override_count; /* that have not expired */
    size_t memory_cap_bytes;
    const ration_policy *policy; /* in force */
} ration_statistics;

/* Counts go by a rule's name, so they outlast any reload that keeps the name, and no other. */
typedef struct ration_rule_statistics {
    const char *name;
    size_t rule_index;      /* its place in the policy, or RATION_DIRECT */
    uint64_t current_count; /* of its own limit, as adaptation has it; 0 for a direct limit */
    uint64_t empty_keys;    /* checks whose key had an empty part */
    uint64_t fallbacks;
} ration_rule_statistics;

/* A copy, which never changes and may outlast the engine. */
RATION_API ration_status ration_engine_statistics(ration_engine *engine,
                                                  ration_statistics **statistics);
RATION_API void ration_statistics_free(ration_statistics *statistics);

/* The policy's rules in order, then by name the direct limits that have been counted. NULL from
 * `rule_count` on. */
RATION_API const ration_rule_statistics *ration_statistics_rule(const ration_statistics *statistics,
                                                                size_t index);

/* Each of these is 0 for a value out of range. */
RATION_API uint64_t ration_statistics_operations(const ration_statistics *statistics, ration_op op);
RATION_API uint64_t ration_statistics_checks(const ration_statistics *statistics,
                                             ration_outcome outcome);
RATION_API uint64_t ration_statistics_denials(const ration_statistics *statistics,
                                              ration_reason reason);
RATION_API uint64_t ration_rule_statistics_checks(const ration_rule_statistics *rule,
                                                  ration_outcome outcome);

/* The settlements or the renewals that were answered with RATION_REASON_EXPIRED, which are not
 * denials. A rule counts those that it held nothing for, even if another of their rules did. */
RATION_API uint64_t ration_statistics_expired(const ration_statistics *statistics, ration_op op);
RATION_API uint64_t ration_rule_statistics_expired(const ration_rule_statistics *rule,
                                                   ration_op op);

#ifdef __cplusplus
}
#endif

#endif
