/* The costs of the checks that await settling, in fixed room. A settlement does not say what it
 * corrects, so this is how the record of shares knows. Any thread may call. */
#ifndef RATION_SERVER_MONITOR_ESTIMATES_H
#define RATION_SERVER_MONITOR_ESTIMATES_H

#include "core/base/spinlock.h"

#include <stddef.h>
#include <stdint.h>

#define ESTIMATE_SETS 2048
#define ESTIMATE_WAYS 8

typedef struct estimate {
    uint64_t reservation; /* 0 where there is none */
    uint64_t cost;
    int64_t time_us;
    uint32_t place, tenancy; /* of its tenant in the record of shares */
} estimate;

typedef struct estimate_set {
    rn_spinlock lock;
    estimate ways[ESTIMATE_WAYS];
} estimate_set;

/* Both take ESTIMATE_SETS sets, zeroed at first. The oldest of a full set gives way. */
void estimates_put(estimate_set *sets, const estimate *added);

/* Forgets it too. False if it is not there. */
bool estimates_take(estimate_set *sets, uint64_t reservation, estimate *found);

#endif
