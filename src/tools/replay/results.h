/* The outcome of a replay as JSON, which docs/replay.md describes. The text and the page are made
 * from it alone. Every string is valid UTF-8 and safe to print, and holds no whole secret. */
#ifndef RATION_TOOLS_REPLAY_RESULTS_H
#define RATION_TOOLS_REPLAY_RESULTS_H

#include "tools/replay/merge.h"
#include "tools/replay/simulation.h"

#include <jansson.h>

json_t *results_json(const simulation *run, const merge *logs, const skipped *lost,
                     const replay_options *options);

#endif
