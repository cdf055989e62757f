/* What a request's attributes come to, and where each came from. Secrets show only as a prefix. */
#ifndef RATION_ENGINE_EXPLAIN_ATTRIBUTES_H
#define RATION_ENGINE_EXPLAIN_ATTRIBUTES_H

#include "policy/request.h"

/* Adds a ration_explained_attribute to g_free for each attribute of the policy, and then for the
 * request's others. Their texts lie in `texts`. */
void rn_explain_attributes(GPtrArray *list, GStringChunk *texts, const ration_policy *policy,
                           rn_values *values);

#endif
