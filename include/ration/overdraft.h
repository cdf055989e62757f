/* Overdrafts: for a caller that cannot tell a check from the report of a cost that is already
 * spent. Part of ration/engine.h, whose conventions hold here. */
#ifndef RATION_OVERDRAFT_H
#define RATION_OVERDRAFT_H

#include <ration/engine.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What a check charges even though it is denied. The verdict is the same as without. The charge
 * stops when use is one further limit above the limit, and comes back as any use does. Slots and a
 * banned key are never charged so. */
typedef struct ration_overdraft {
    bool all; /* every rule or direct limit, whichever of them denies */

    /* NULL, or one for each direct limit of the request: that limit, if it denies itself. */
    const bool *limits;
} ration_overdraft;

/* ration_engine_submit_direct, with NULL or an entry of `overdrafts` for each request. */
RATION_API ration_status ration_engine_submit_overdraft(
    ration_engine *engine, const ration_request *requests, const ration_direct *directs,
    const ration_overdraft *overdrafts, ration_decision *const *decisions, size_t count,
    ration_done_fn done, void *context);

#ifdef __cplusplus
}
#endif

#endif
