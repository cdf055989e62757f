/* The traits of each reason for a denial. */
#ifndef RATION_ENGINE_REASON_H
#define RATION_ENGINE_REASON_H

#include <ration/ration.h>

typedef struct rn_reason {
    const char *name;
    int rank;              /* where several hold, the highest is given */
    bool is_clients_doing; /* so a rule's own message fits, and the key's use is the cause */
    bool hides_use;        /* the figures of the answer do not say how much is used */
    const char *complaint; /* completes "The limit NAME ..." */
} rn_reason;

static const rn_reason rn_reasons[] = {
    [RATION_REASON_LIMIT] = {"limit", 1, true, false, "is used up."},
    [RATION_REASON_BLOCKED] = {"blocked", 3, true, true,
                               "was exceeded, and further requests are blocked."},
    [RATION_REASON_CAPACITY] = {"capacity", 4, false, true, "has no room to count a new client."},
    [RATION_REASON_STORE] = {"store", 5, false, true, "cannot be checked just now."},
    [RATION_REASON_PAUSED] = {"paused", 2, false, false, "is paused."},
    [RATION_REASON_EXPIRED] = {"expired", 6, false, false, NULL},
};

#endif
