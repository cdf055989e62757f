/* A study's part of the results. */
#ifndef RATION_TOOLS_REPLAY_STUDY_RESULTS_H
#define RATION_TOOLS_REPLAY_STUDY_RESULTS_H

#include "tools/replay/options.h"
#include "tools/replay/study.h"

#include <jansson.h>

/* Adds `peaks`, and `compare` and `suggestions` if they were studied, to a rule's object. */
void study_results_add(json_t *rule, const study *look, const replay_options *options);

#endif
