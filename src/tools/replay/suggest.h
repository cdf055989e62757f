/* The smallest limit that would have spared most of a rule's keys. */
#ifndef RATION_TOOLS_REPLAY_SUGGEST_H
#define RATION_TOOLS_REPLAY_SUGGEST_H

#include "tools/replay/study.h"

/* The counts of keys are those of a replay of the rule alone, with this count and burst. */
typedef struct suggestion {
    uint64_t count;
    uint64_t burst;
    uint64_t keys;
    uint64_t keys_at_stake; /* those under the rule's own count that some limit would spare */
    uint64_t keys_denied;
    uint64_t keys_denied_anyway; /* of the denied, those that the highest limit denies too */
    uint64_t others_delayed;     /* and never denied */
    uint64_t others_past_soft;   /* and never denied or delayed */
} suggestion;

/* Keeps all of the rule but its count and burst, and puts at most one in `one_in` of the keys at
 * stake over a limit. It finds the least count that does so with its default burst, then the least
 * burst for that, then the least count for that burst. False if no key is at stake. */
bool suggest(const study *look, uint64_t one_in, suggestion *found);

#endif
