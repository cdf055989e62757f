/* Gives claims what their rules or their operation need besides a limit and a cost. */
#ifndef RATION_ENGINE_ANNEXES_H
#define RATION_ENGINE_ANNEXES_H

#include "engine/decision.h"

/* For a decision that has all its items, from a request's attributes. It may fail the decision. */
void rn_annexes_plan(rn_decision *decision, const ration_request *request);

/* For one of the decision's items, once it has room for all. A fair one still needs its tenant and
 * weight. */
rn_annex *rn_annex_add(rn_decision *decision, rn_item *item);

#endif
