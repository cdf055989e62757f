/* What some decisions have besides their limits: ledgers, for `history` and `notify_at`, and a
 * memo, for an idempotency key. */
#ifndef RATION_ENGINE_EXTRAS_H
#define RATION_ENGINE_EXTRAS_H

#include "engine/decision.h"

/* For a decision that has its rules' items, and room for one more than were selected. */
void rn_extras_plan(rn_decision *decision, const ration_request *request);

/* For an item that has its limit, and will not move. A label with NULL data keeps the old one. */
void rn_extras_add_ledger(rn_item *item, ration_text label);

/* For a ticket that is being spent, and which names the memo of the check that it came from. */
void rn_extras_plan_spending(rn_decision *decision, const rn_digest *digest, uint64_t fingerprint);

/* Sums up a decision that `has_extras`, and leaves it only the items that its caller sees. */
void rn_extras_sum_up(rn_decision *decision);

#endif
