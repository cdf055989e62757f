#include "store/store.h"

/* By insertion, as claims are few or mostly in order, and their order within a group is to stay. */
size_t rn_sort_by_group(rn_claim **claims, size_t count)
{
    for (size_t next = 1; next < count; next++) {
        rn_claim *claim = claims[next];
        size_t index = next;
        for (; index > 0 && claims[index - 1]->group > claim->group; index--)
            claims[index] = claims[index - 1];
        claims[index] = claim;
    }
    size_t group_count = 1;
    for (size_t i = 1; i < count; i++)
        group_count += claims[i]->group != claims[i - 1]->group;
    return group_count;
}
