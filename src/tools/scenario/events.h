/* The events of a step, as a JSON list that is equal for equal events in any order. */
#ifndef RATION_TOOLS_SCENARIO_EVENTS_H
#define RATION_TOOLS_SCENARIO_EVENTS_H

#include "util/yaml/document.h"

/* Appends those that a step expects. */
void scenario_events_read(const rn_node *list, GString *out, rn_mistakes *mistakes);

/* Appends all that the engine has, and confirms them. False if its store fails. */
bool scenario_events_take(ration_engine *engine, GString *out);

#endif
