/* Runs a scenario on an engine of its own and a virtual clock. */
#ifndef RATION_TOOLS_SCENARIO_RUN_H
#define RATION_TOOLS_SCENARIO_RUN_H

#include "tools/scenario/scenario.h"

#include <stdio.h>

/* An expectation that did not hold. It lasts until the callback returns. */
typedef struct scenario_failure {
    rn_place place;
    size_t step_number; /* these two count from 1 */
    uint64_t repeat_number;
    uint64_t repeat_count;
    const char *field;
    const char *expected; /* these two are JSON */
    const char *actual;
} scenario_failure;

typedef struct scenario_listener {
    FILE *answers; /* gets each answer as a line of JSON; may be NULL */
    void (*on_failure)(const scenario_failure *failure, void *context);
    void *context;
} scenario_listener;

/* Takes every step, whatever became of those before it. Of a step's repeats, only the first that
 * fails is reported. A request that the engine refuses is a mistake. With a `redis_url` the
 * counters are there, under a prefix of their own, and the run ends with a mistake if Redis fails.
 */
void scenario_run(const scenario *file, const char *redis_url, const scenario_listener *listener,
                  rn_mistakes *mistakes);

#endif
