/* What a reader must know before trusting the figures. */
#ifndef RATION_TOOLS_REPLAY_NOTES_H
#define RATION_TOOLS_REPLAY_NOTES_H

#include "tools/replay/merge.h"
#include "tools/replay/simulation.h"

#include <jansson.h>

/* A list of objects with a `kind` and a `message`. */
json_t *notes_json(const simulation *run, const merge *logs, const replay_options *options);

#endif
