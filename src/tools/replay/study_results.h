/* A study's part of the results. */
#ifndef RATION_TOOLS_REPLAY_STUDY_RESULTS_H
#define RATION_TOOLS_REPLAY_STUDY_RESULTS_H

#include "tools/replay/simulation.h"

#include <jansson.h>

/* Adds the peaks, and the comparison and suggestions if they were studied, to a rule's object. */
void study_results_add(json_t *rule, const rule_result *result, const replay_options *options);

#endif
