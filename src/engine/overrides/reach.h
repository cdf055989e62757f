/* Whether any request can have the key that an operator has named. An override that is confirmed
 * and holds for nobody is worse than a refusal. A function returns NULL, or the cause to g_free. */
#ifndef RATION_ENGINE_OVERRIDES_REACH_H
#define RATION_ENGINE_OVERRIDES_REACH_H

#include "engine/overrides/network.h"

char *rn_reach_of_blank(ration_text name, ration_text value);

/* For a value that is blank or only RN_ANY_VALUE, and an `ip` that is no address. */
char *rn_reach_of_key(const rn_rule *rule, ration_text key);

/* For a `match` or `except` that keeps the rule from the key. `key` is NULL for any values, and
 * `addresses` for a key that has none. */
char *rn_reach_of_rule(const rn_rule *rule, const ration_text *key, const rn_network *addresses);

#endif
