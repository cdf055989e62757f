/* The traits of each reason for a denial. */
#ifndef RATION_ENGINE_REASON_H
#define RATION_ENGINE_REASON_H

#include <ration/ration.h>

typedef struct rn_reason {
    const char *name;
    int rank;              /* where several hold, the highest is given */
    bool is_clients_doing; /* so a rule's own message fits, and the key's use is the cause */
    const char *complaint; /* completes "The limit NAME ..." */
    bool hides_use;        /* the figures of the answer do not say how much is used */
} rn_reason;

static const rn_reason rn_reasons[] = {
    [RATION_REASON_LIMIT] = {"limit", 1, true, .complaint = "is used up."},
    [RATION_REASON_BLOCKED] = {"blocked", 2, true,
                               "was exceeded, and further requests are blocked.",
                               .hides_use = true},
    [RATION_REASON_CAPACITY] = {"capacity", 3, false, "has no room to count a new client.",
                                .hides_use = true},
    [RATION_REASON_STORE] = {"store", 4, false, "cannot be checked just now.", .hides_use = true},
};

#endif
