/* Whether an override's label may be shown. A label is stored as text, and may be from before an
 * attribute became secret, from an older node, or the caller's own. */
#ifndef RATION_ENGINE_OVERRIDES_LABEL_H
#define RATION_ENGINE_OVERRIDES_LABEL_H

#include "engine/overrides/override.h"

#define RN_NO_LABEL "(named by its id)"

/* Whether the scope is that of the rule's keys or of its networks. */
bool rn_scope_is_of(const rn_rule *rule, uint64_t scope);

/* The override's rule, or NULL if that is gone or has another key now. */
const rn_rule *rn_override_rule(const ration_policy *policy, const char *name, uint64_t scope);

/* `label`, or a static text in its place. */
const char *rn_safe_label(const ration_policy *policy, const char *rule_name, uint64_t scope,
                          const char *label);

#endif
