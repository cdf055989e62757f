/* Carries out one plan on real engines, and has the ledgers and the bans check it. */
#ifndef RATION_TESTS_SIMULATION_HISTORY_H
#define RATION_TESTS_SIMULATION_HISTORY_H

#include "simulation/proxy.h"

/* What all histories so far have met with, to show that they test something. */
typedef struct history_counts {
    uint64_t requests, fell_back, blocked, lost_replies, losses, deaths;
} history_counts;

proxy_witness history_note_call;

/* The story then says how it went. */
void history_run(const history_plan *plan, history_counts *counts);

#endif
