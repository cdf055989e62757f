/* A scenario's `tables`: a map from a table's name to a CSV file, or to a map from keys to their
 * columns, or to null for a row that is removed. */
#ifndef RATION_TOOLS_SCENARIO_ROWS_H
#define RATION_TOOLS_SCENARIO_ROWS_H

#include "util/yaml/document.h"

/* Records the mistakes in its form. */
void scenario_rows_check(const rn_node *tables, rn_mistakes *mistakes);

/* For one that has none. What the engine refuses is a mistake. False if its store has failed. */
bool scenario_rows_apply(const rn_node *tables, ration_engine *engine, rn_mistakes *mistakes);

#endif
