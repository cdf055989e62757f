/* The traits of each operation. */
#ifndef RATION_CORE_ALGORITHM_OPERATION_H
#define RATION_CORE_ALGORITHM_OPERATION_H

#include <ration/ration.h>

typedef struct rn_operation {
    const char *name;
    bool may_deny;
    bool has_cost;
    bool changes_use;
    bool gives_back;   /* it may make room for a request that would have been denied */
    bool skips_holds;  /* it means nothing to an algorithm that holds slots */
    bool needs_policy; /* a limit and a key alone cannot answer it */
    bool needs_rules;  /* the request must name them */
    bool takes_ticket; /* which it needs, and which finds its keys in place of attributes */
    bool takes_sample; /* a latency, and whether the work failed */
    bool takes_duration;
    bool frees_slots;
    bool can_expire; /* it is for reservations too, and says so if its ticket holds nothing */
} rn_operation;

/* In the header, so that a decision on a known operation reads no table. */
static const rn_operation rn_operations[] = {
    [RATION_CHECK] = {"check", .may_deny = true, .has_cost = true, .changes_use = true},
    [RATION_PEEK] = {"peek", .may_deny = true, .has_cost = true},
    [RATION_CHARGE] = {"charge", .has_cost = true, .changes_use = true, .skips_holds = true},
    [RATION_REFUND] = {"refund", .has_cost = true, .changes_use = true, .gives_back = true,
                       .skips_holds = true},
    [RATION_RESET] = {"reset", .changes_use = true, .gives_back = true, .needs_rules = true},
    [RATION_RELEASE] = {"release", .changes_use = true, .gives_back = true, .needs_policy = true,
                        .takes_ticket = true, .frees_slots = true},
    [RATION_REPORT] = {"report", .needs_policy = true, .takes_sample = true},
    [RATION_SETTLE] = {"settle", .has_cost = true, .changes_use = true, .gives_back = true,
                       .needs_policy = true, .takes_ticket = true, .frees_slots = true,
                       .can_expire = true},
    [RATION_RENEW] = {"renew", .needs_policy = true, .takes_ticket = true, .can_expire = true},
    [RATION_PAUSE] = {"pause", .needs_policy = true, .needs_rules = true, .takes_duration = true},
};

#define RN_OPERATION_COUNT (sizeof rn_operations / sizeof *rn_operations)

/* NULL for a value that names none. */
static inline const rn_operation *rn_operation_of(ration_op op)
{
    return (size_t)op < RN_OPERATION_COUNT ? &rn_operations[op] : NULL;
}

static inline bool rn_may_deny(ration_op op)
{
    return rn_operations[op].may_deny;
}

static inline bool rn_takes_ticket(ration_op op)
{
    return rn_operations[op].takes_ticket;
}

static inline bool rn_takes_sample(ration_op op)
{
    return rn_operations[op].takes_sample;
}

static inline bool rn_takes_duration(ration_op op)
{
    return rn_operations[op].takes_duration;
}

static inline bool rn_can_expire(ration_op op)
{
    return rn_operations[op].can_expire;
}

#endif
