/* What a rule's reservations, shares, values and blocks, or a pause, mean for a request. */
#ifndef RATION_ENGINE_EXPLAIN_STANDING_H
#define RATION_ENGINE_EXPLAIN_STANDING_H

#include "engine/decision.h"

/* Adds sentences to g_free, for an item of a complete peek. For a paused key it asks the store once
 * more. Secrets show only as a prefix. */
void rn_standing_add(GPtrArray *list, const rn_decision *peek, const rn_item *item,
                     rn_values *values);

#endif
