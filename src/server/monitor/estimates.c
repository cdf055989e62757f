#include "server/monitor/estimates.h"

static estimate_set *lock_set(estimate_set *sets, uint64_t reservation)
{
    estimate_set *set = &sets[(reservation >> 32) % ESTIMATE_SETS];
    rn_lock(&set->lock);
    return set;
}

void estimates_put(estimate_set *sets, const estimate *added)
{
    estimate_set *set = lock_set(sets, added->reservation);
    estimate *chosen = set->ways;
    for (size_t way = 1; way < ESTIMATE_WAYS && chosen->reservation; way++) {
        if (!set->ways[way].reservation || set->ways[way].time_us < chosen->time_us)
            chosen = &set->ways[way];
    }
    *chosen = *added;
    rn_unlock(&set->lock);
}

bool estimates_take(estimate_set *sets, uint64_t reservation, estimate *found)
{
    estimate_set *set = lock_set(sets, reservation);
    size_t way = 0;
    while (way < ESTIMATE_WAYS && set->ways[way].reservation != reservation)
        way++;
    if (way < ESTIMATE_WAYS) {
        *found = set->ways[way];
        set->ways[way].reservation = 0;
    }
    rn_unlock(&set->lock);
    return way < ESTIMATE_WAYS;
}
