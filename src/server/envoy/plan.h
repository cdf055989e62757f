/* From a ShouldRateLimit request to requests for the engine. */
#ifndef RATION_SERVER_ENVOY_PLAN_H
#define RATION_SERVER_ENVOY_PLAN_H

#include "server/envoy/context.h"
#include "server/request/problem.h"

/* Adds up to GROUP_COUNT requests to the list, and sets `plan` to what envoy_answer needs, until
 * the context's next use. On a problem it adds none. */
bool envoy_plan(envoy_context *context, const Rls__Request *request, request_list *list,
                ration_text *plan, request_problem *problem);

/* The part of that for a domain that is not in the config. It may leave half a request. */
bool envoy_plan_native(const envoy_settings *settings, const Rls__Request *request,
                       request_list *list, request_problem *problem);

/* 0 asks only whether anything is left. */
static inline uint64_t envoy_hits(const Rls__Request *request, const Rls__Descriptor *descriptor)
{
    return descriptor->hits_addend ? MIN(descriptor->hits_addend->value, RATION_MAX_COUNT)
                                   : MAX(request->hits_addend, 1);
}

/* Envoy does not mark a call that reports hits after a response, so any such hits may be spent. */
static inline bool envoy_may_be_spent(const Rls__Descriptor *descriptor)
{
    return descriptor->hits_addend && descriptor->hits_addend->value &&
           !descriptor->is_negative_hits;
}

#endif
