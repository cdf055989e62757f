/* Makes a generation whose policy finds its tables' rows in an engine. */
#ifndef RATION_ENGINE_BINDING_H
#define RATION_ENGINE_BINDING_H

#include "engine/engine.h"

/* rn_generation_new, after the one in force if there is one. */
rn_generation *rn_bind_generation(ration_engine *engine, ration_policy *policy, GString *notes);

/* A bound policy points to its generation's counters, which must then stay while another holds it.
 */
static inline bool rn_has_lent_policy(const rn_generation *generation)
{
    return generation->policy->rows && generation->policy->holders > 1;
}

#endif
