/* Copies a world's input to its output at a limit, through one buffer of a fixed size. */
#ifndef RATION_TOOLS_PACE_PUMP_H
#define RATION_TOOLS_PACE_PUMP_H

#include "tools/pace/share.h"

/* At rates with less than this between units, what is due passes together. */
#define PACE_QUANTUM_US 500

typedef struct pace_job {
    pace_limit limit;
    bool counts_bytes;
    char terminator; /* of a line */
} pace_job;

/* Runs until the world ends. `share` is NULL, or has joined. */
void pace_pump(const pace_job *job, pace_world *world, pace_share *share);

#endif
