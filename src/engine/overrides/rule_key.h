/* From the values that an operator gives to a key of a rule, or to a network of its keys. */
#ifndef RATION_ENGINE_OVERRIDES_RULE_KEY_H
#define RATION_ENGINE_OVERRIDES_RULE_KEY_H

#include "engine/overrides/order.h"

/* For a `named` that has its rule. NULL, or a mistake to g_free. */
char *rn_rule_key_read(const ration_policy *policy, const ration_attribute *attributes,
                       size_t count, rn_named_key *named);

/* Gives a key that was named by its id its `bytes`, if its label's words lead to that id. */
void rn_rule_key_recover(const ration_policy *policy, rn_named_key *named);

#endif
