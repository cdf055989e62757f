#include "store/redis/script/set.h"

#include <string.h>

void rn_set_init(rn_set *set, size_t item_size)
{
    *set = (rn_set){.item_size = item_size,
                    .items = g_string_new(NULL),
                    .cells = g_array_new(FALSE, TRUE, sizeof(uint32_t))};
}

void rn_set_destroy(rn_set *set)
{
    g_string_free(set->items, TRUE);
    g_array_free(set->cells, TRUE);
}

void rn_set_restart(rn_set *set, size_t most)
{
    set->count = 0;
    g_string_truncate(set->items, 0);
    g_array_set_size(set->cells, 0);
    g_array_set_size(set->cells, 2U << g_bit_storage(most));
}

uint32_t rn_set_add(rn_set *set, const void *item, uint64_t hash)
{
    for (uint64_t probe = hash * UINT64_C(0x9e3779b97f4a7c15) >> 32;; probe++) {
        uint32_t *cell = &g_array_index(set->cells, uint32_t, probe & (set->cells->len - 1));
        if (*cell == 0) {
            g_string_append_len(set->items, item, (gssize)set->item_size);
            return *cell = ++set->count;
        }
        if (memcmp(set->items->str + (*cell - 1) * set->item_size, item, set->item_size) == 0)
            return *cell;
    }
}
