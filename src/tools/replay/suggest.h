/* The smallest limit that would have left most of a rule's keys alone. */
#ifndef RATION_TOOLS_REPLAY_SUGGEST_H
#define RATION_TOOLS_REPLAY_SUGGEST_H

#include "tools/replay/study.h"

typedef struct suggestion {
    uint64_t count;
    uint64_t burst;
    uint64_t keys; /* those that were only ever under the rule's own limit */
    uint64_t keys_denied;
} suggestion;

/* Keeps the rule's algorithm and period, and denies at most one key in `one_in`. It finds the least
 * count that does so with its default burst, then the least burst for that, then the least count
 * for that burst; so neither can be lowered. False if there are no keys or no limit will do. */
bool suggest(const study *look, uint64_t one_in, suggestion *found);

#endif
