/* Plans that are written by hand, for faults that seeds find only rarely. */
#ifndef RATION_TESTS_SIMULATION_CASES_H
#define RATION_TESTS_SIMULATION_CASES_H

#include "simulation/plan.h"

/* Each case comes under every algorithm. False after the last. */
bool cases_make(history_plan *made, unsigned index);

#endif
