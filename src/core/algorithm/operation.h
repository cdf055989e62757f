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
} rn_operation;

/* In the header, so that a decision on a known operation reads no table. */
static const rn_operation rn_operations[] = {
    [RATION_CHECK] = {"check", .may_deny = true, .has_cost = true, .changes_use = true},
    [RATION_PEEK] = {"peek", .may_deny = true, .has_cost = true},
    [RATION_CHARGE] = {"charge", .has_cost = true, .changes_use = true, .skips_holds = true},
    [RATION_REFUND] = {"refund", .has_cost = true, .changes_use = true, .gives_back = true,
                       .skips_holds = true},
    [RATION_RESET] = {"reset", .changes_use = true, .gives_back = true},
    [RATION_RELEASE] = {"release", .changes_use = true, .gives_back = true, .needs_policy = true},
    [RATION_REPORT] = {"report", .needs_policy = true},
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

#endif
