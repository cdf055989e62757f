/* Tickets. One holds 128 random bits that name the slots, and says in which rules and under which
 * keys they are, so a release needs no attributes and the engine no index of tickets. */
#ifndef RATION_ENGINE_TICKET_H
#define RATION_ENGINE_TICKET_H

#include "engine/decision.h"

/* Sets the answer's ticket, for the concurrency rules of an allowed check. */
void rn_ticket_write(rn_decision *decision);

/* Gives the decision the hold and the items that a release's ticket names, leaving out rules that
 * are gone or that the request does not list. False if the text is not a ticket. */
bool rn_ticket_read(rn_decision *decision, const ration_request *request);

#endif
