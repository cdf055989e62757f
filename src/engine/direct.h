/* From the limits that come with a request to claims. */
#ifndef RATION_ENGINE_DIRECT_H
#define RATION_ENGINE_DIRECT_H

#include "engine/decision.h"

/* Adds an item for each limit, or fails the decision. */
void rn_plan_direct(rn_decision *decision, const ration_direct *direct);

#endif
