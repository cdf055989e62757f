/* On which of a request's attributes a rule's answer depends. */
#ifndef RATION_ENGINE_EXPLAIN_GROUNDS_H
#define RATION_ENGINE_EXPLAIN_GROUNDS_H

#include <ration/engine.h>

/* Gives the names, each once, of what a caller sends that the decision's rule at `index` read. */
size_t rn_decision_inputs(ration_decision *decision, size_t index,
                          const char *names[RATION_MAX_ATTRIBUTES]);

#endif
