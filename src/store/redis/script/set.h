/* Distinct items of one size, in the order in which they were added. */
#ifndef RATION_STORE_REDIS_SCRIPT_SET_H
#define RATION_STORE_REDIS_SCRIPT_SET_H

#include <glib.h>
#include <stdint.h>

typedef struct rn_set {
    size_t item_size;
    uint32_t count;
    GString *items;
    GArray *cells;
} rn_set;

void rn_set_init(rn_set *set, size_t item_size);
void rn_set_destroy(rn_set *set);

/* Empties the set, and makes it ready for up to `most` items. It keeps its memory. */
void rn_set_restart(rn_set *set, size_t most);

/* The item's place, counted from 1. */
uint32_t rn_set_add(rn_set *set, const void *item, uint64_t hash);

#endif
