/* Why a rule and its tiers match a request or do not. Secrets show only as a prefix. */
#ifndef RATION_ENGINE_EXPLAIN_REASONS_H
#define RATION_ENGINE_EXPLAIN_REASONS_H

#include "policy/request.h"

/* Adds sentences to g_free. `tier` is the one that rn_select chose, or NULL if it passed the rule
 * by. */
void rn_reasons_add(GPtrArray *list, const rn_rule *rule, const rn_tier *tier, rn_values *values);

/* An address shows whole here, as patterns are held against all of it. */
void rn_reasons_append_value(GString *out, const rn_attribute *attribute, ration_text value);

#endif
