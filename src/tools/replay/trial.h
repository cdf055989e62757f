/* Runs a rule's trace as if the rule had another `limit` and `burst`, and no rule were beside it. A
 * key is followed until its first denial, so blocks make no difference. */
#ifndef RATION_TOOLS_REPLAY_TRIAL_H
#define RATION_TOOLS_REPLAY_TRIAL_H

#include "tools/replay/study.h"

/* What became of a key, as bits. */
enum {
    FATE_COUNTED = 1,
    FATE_UNDER_RULE = 2, /* it had the rule's own count, at least once */
    FATE_QUEUED = 4,     /* a leaky bucket delayed it within the limit */
    FATE_DELAYED = 8,    /* by `max_delay` */
    FATE_PAST_SOFT = 16,
    FATE_DENIED = 32,
    FATE_OVER = FATE_DELAYED | FATE_PAST_SOFT | FATE_DENIED
};

typedef struct trial {
    const study *look;
    uint64_t most_over;
    const uint8_t *excused; /* fates, or NULL: a key that is over in these does not count as over */
} trial;

/* False, perhaps early, if more than `most_over` keys went over their limit. It writes the fate of
 * each key to `fates`. With `is_thorough` those are complete; else a key that is over is dropped.
 */
bool trial_run(const trial *plan, uint64_t count, uint64_t burst, bool is_thorough, uint8_t *fates);

#endif
