/* The most that a limit can admit for one key in any one period. */
#ifndef RATION_TOOLS_CLI_PEAK_H
#define RATION_TOOLS_CLI_PEAK_H

#include "core/algorithm/limit.h"

#include <ration/ration.h>

/* Units of cost, in a span that holds its first tick and not the one a period later, with no
 * refund or reset. For concurrency, the slots held at once. Stops at INT64_MAX. */
int64_t peak_per_period(ration_algorithm algorithm, const rn_limit *limit);

#endif
