/* From a request's attributes to the rules that apply to it, with their tiers, costs and keys. */
#ifndef RATION_POLICY_SELECTION_H
#define RATION_POLICY_SELECTION_H

#include "policy/key_terms.h"

typedef struct rn_selected {
    const rn_rule *rule;
    const rn_tier *tier; /* if unlimited, it has no cost; see `keeps_unlimited` */
    uint64_t cost;       /* 0 for operations that have none */
    ration_text key;     /* equal only for requests whose normalised key attributes are all equal */
    bool repeats_key;    /* it is that of the item before, as with a user's rate and quota */
    uint8_t way;         /* see rn_values; a rule has an item for each key that the ways give */
    bool is_free;        /* for the caller: it is not counted, but has a history */
} rn_selected;

/* Where the caller will read once a rule is selected. The addresses are only prefetched, so they
 * may be stale. */
typedef struct rn_rule_hints {
    const void *addresses[6];
} rn_rule_hints;

/* The outcome of rn_select, which lasts until the next call, and its working room. It serves one
 * thread at a time and any policy, and stops allocating once it has grown to fit. */
typedef struct rn_selection {
    rn_selected *items; /* in policy order */
    size_t count;
    size_t size;       /* about the bytes that its keys and values need */
    const char *error; /* valid UTF-8 on one line; never holds a secret value whole */

    /* For the caller to set. */
    bool keeps_unlimited;       /* in plain rules too */
    bool lacks_tables;          /* their rows are not known */
    bool takes_derived;         /* see rn_values */
    const rn_rule_hints *hints; /* one for each rule of the next call's policy, or NULL */
} rn_selection;

rn_selection *rn_selection_new(void);
void rn_selection_free(rn_selection *selection);

/* The bytes by which it has grown. */
size_t rn_selection_room(const rn_selection *selection);

/* Checks the request and selects its rules. False, with `error` set, for a request that is wrong.
 * Charge and refund select no concurrency rule. A request with a ticket is only checked, and
 * selects nothing: the ticket names its rules. Nothing in the selection points into the request. */
bool rn_select(const ration_policy *policy, const ration_request *request, rn_selection *selection);

/* An attribute's value as a key would hold it, while the request lasts. It may lie in `room`. */
ration_text rn_select_value(rn_selection *selection, const rn_attribute *attribute,
                            rn_address *room);

/* Likewise as the item's own way of reading the request has it, and not cut to a key's prefix. */
const rn_value *rn_select_whole_value(rn_selection *selection, const rn_selected *item,
                                      const rn_attribute *attribute);

/* The same for `fair_by`. Requests whose ways name different tenants share the nameless one. */
ration_text rn_select_tenant(rn_selection *selection, const rn_attribute *attribute,
                             rn_address *room);

/* rn_find_rivals, while the request lasts. For tools that try a rule under other limits. */
void rn_select_rivals(rn_selection *selection, const rn_rule *rule, const rn_tier *rivals[2]);

/* These fail as rn_select does. */

/* The true cost that a settlement gives for a rule of its ticket, while the request lasts. */
bool rn_select_true_cost(rn_selection *selection, rn_selected *item);

/* Likewise the weight of the request's tenant. */
bool rn_select_weight(rn_selection *selection, const rn_rule *rule, const rn_tier *tier,
                      uint64_t *weight);

/* Gives an item in an unlimited tier its cost, while the request lasts. */
bool rn_select_cost(rn_selection *selection, rn_selected *item);

/* Reads what the request's attributes set of a selected rule's terms, while the request lasts. */
bool rn_select_terms(rn_selection *selection, const rn_selected *item, rn_key_terms *terms);

/* Selects the rule, whether it matches or not, with the key that the request's attributes name.
 * Each part of the key must be given: itself, even if derived, or what it is derived from. */
bool rn_select_key(const ration_policy *policy, const rn_rule *rule, const ration_request *request,
                   rn_selection *selection);

#endif
