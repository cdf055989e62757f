/* From a ticket to claims: for a release, a settlement or a renewal. */
#ifndef RATION_ENGINE_TICKET_RETURN_H
#define RATION_ENGINE_TICKET_RETURN_H

#include "engine/decision.h"

/* Gives the decision the hold and the items that the ticket names, leaving out rules that are gone
 * or that the request does not list. It may fail the decision. */
void rn_plan_return(rn_decision *decision, const ration_request *request);

#endif
