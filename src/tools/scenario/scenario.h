/* A scenario file, read and checked: a policy, and steps to take on a virtual clock. */
#ifndef RATION_TOOLS_SCENARIO_SCENARIO_H
#define RATION_TOOLS_SCENARIO_SCENARIO_H

#include "util/yaml/document.h"

typedef struct scenario_step {
    rn_place place;
    int64_t time_us;
    ration_policy *policy;  /* a reload, which makes no request; otherwise NULL */
    const rn_node *tables;  /* likewise rows to set, after any reload */
    ration_request request; /* all but its ticket, which exists only in a run */
    uint64_t ticket_number; /* from 1; 0 for none */
    rn_place ticket_place;
    uint64_t repeat;
    GArray *expectations; /* of expectation, or NULL */
} scenario_step;

typedef struct scenario {
    rn_place place;
    ration_policy *policy;
    const rn_node *tables; /* the rows at the start, or NULL */
    scenario_step *steps;
    size_t step_count;
    rn_document *document; /* the steps point into it */
} scenario;

/* NULL if it adds to `mistakes`. */
scenario *scenario_load(const char *path, rn_mistakes *mistakes);
void scenario_free(scenario *file);

#endif
