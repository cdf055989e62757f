/* From the engine's decisions to a ShouldRateLimit response. */
#ifndef RATION_SERVER_ENVOY_ANSWER_H
#define RATION_SERVER_ENVOY_ANSWER_H

#include "server/envoy/context.h"
#include "server/request/problem.h"

typedef struct envoy_verdict {
    const Rls__Response *response; /* until the context's next use */
    int64_t delay_us;              /* hold the response this long; 0 on a denial */
} envoy_verdict;

/* `decisions` answer the requests that envoy_plan added. False if the engine refused. */
bool envoy_answer(envoy_context *context, ration_text plan, ration_decision *const *decisions,
                  envoy_verdict *verdict, request_problem *problem);

#endif
