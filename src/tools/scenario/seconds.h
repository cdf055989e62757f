/* Times in a scenario file, read exactly. Each function records a mistake and gives false if the
 * node is wrong. `what` names the node in the mistake. */
#ifndef RATION_TOOLS_SCENARIO_SECONDS_H
#define RATION_TOOLS_SCENARIO_SECONDS_H

#include "util/yaml/document.h"

/* Decimal seconds, or a duration with its unit, such as "250ms". */
bool seconds_read_length(const rn_node *node, const char *what, int64_t *length_us,
                         rn_mistakes *mistakes);

/* Decimal Unix seconds, or RFC 3339. The time fits in 64 bits as nanoseconds. */
bool seconds_read_time(const rn_node *node, int64_t *time_us, rn_mistakes *mistakes);

#endif
