/* The terms under which a selected rule counts a request: its tier's, as its attributes, overrides
 * and adaptation change them. */
#ifndef RATION_ENGINE_TERMS_H
#define RATION_ENGINE_TERMS_H

#include "engine/decision.h"

/* Adds the rule's item to the decision. NULL if the key is exempt, or if that fails the decision.
 */
rn_item *rn_terms_add_changed(rn_decision *decision, rn_selected *selected);

static inline rn_item *rn_terms_add(rn_decision *decision, rn_selected *selected)
{
    if (decision->has_overrides || !selected->rule->is_plain)
        return rn_terms_add_changed(decision, selected);
    return rn_decision_add_rule(decision, selected->rule, selected->tier, selected->cost);
}

/* The same for a key that `is_free`, whose item has no say. */
rn_item *rn_terms_add_free(rn_decision *decision, rn_selected *selected);

/* Tells the answers of soft limits by the limits that were stated. */
void rn_terms_conclude(rn_decision *decision);

/* For a ticket, which knows its keys only by their digests: whether an override sets a key's
 * limit, and the change to an item that has been added under its tier. */
bool rn_terms_find_limit(const rn_decision *decision, const rn_rule *rule, const rn_digest *key,
                         rn_override_effect *found);
void rn_terms_change_returned(rn_decision *decision, rn_item *item);

/* For a direct limit's item, which has its limit and its key: the override that holds for it, in
 * its period, and the change that this or being unlimited makes. */
bool rn_terms_find_direct(const rn_decision *decision, const rn_item *item,
                          rn_override_effect *found);
void rn_terms_change_direct(const rn_decision *decision, rn_item *item, bool is_unlimited);

/* Tells the selected adaptive rules of a report. */
void rn_terms_learn(const rn_decision *decision, const ration_request *report);

/* The count of a rule's own terms just now. */
uint64_t rn_current_count(const rn_rule *rule, const ration_counter *counter);

#endif
