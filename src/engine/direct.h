/* Requests that bring their own limits, for protocols that do not go by the policy. They work with
 * every store, and their counters are apart from the policy's. */
#ifndef RATION_ENGINE_DIRECT_H
#define RATION_ENGINE_DIRECT_H

#include "core/algorithm/limit.h"

#include <ration/engine.h>

typedef struct rn_counter rn_counter;

/* The keys counted under a name and an algorithm, which is not concurrency. They have room of their
 * own, like a rule's, and last as long as the engine. Any thread may ask, but not for each request:
 * it takes a lock. NULL if there is no memory. */
rn_counter *rn_engine_counter(ration_engine *engine, const char *name, ration_algorithm algorithm);

typedef struct rn_direct {
    rn_counter *counter;
    ration_text key; /* only a bucket's key may be used with more than one period */
    rn_limit limit;  /* in microseconds, and valid; its calendar must outlast the decision */
    uint64_t cost;
    bool shadow;
} rn_direct;

/* The limits of one request, decided all or nothing. No two have the same counter and key. The
 * decision has a rule for each, in this order, under the counter's name. */
typedef struct rn_directs {
    const rn_direct *items;
    size_t count;
} rn_directs;

/* ration_engine_submit, with NULL or an entry of `directs` for each request. Of a request whose
 * entry has items only the operation is read, which is from RATION_CHECK to RATION_RESET. */
ration_status rn_engine_submit(ration_engine *engine, const ration_request *requests,
                               const rn_directs *directs, ration_decision *const *decisions,
                               size_t count, ration_done_fn done, void *context);

#endif
