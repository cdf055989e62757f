/* Small blocks, cut from slabs that each hold one size. Unlike malloc, it knows how much memory the
 * blocks in use keep from the system. The caller holds the pool's lock. */
#ifndef RATION_CORE_BASE_SLABS_H
#define RATION_CORE_BASE_SLABS_H

#include <stdbool.h>
#include <stddef.h>

#define RN_SLAB_BYTES ((size_t)4096)
#define RN_SLAB_STEP 16 /* blocks are aligned to this */
#define RN_SLAB_MOST_BYTES 1344

/* Starts from zero. */
typedef struct rn_slabs {
    struct rn_slab *with_room[RN_SLAB_MOST_BYTES / RN_SLAB_STEP];
    struct rn_slab *empty; /* and not given back to the system yet */
    struct rn_region *regions, *regions_with_room;
    size_t count; /* with the empty ones */
    size_t empty_count;
} rn_slabs;

void rn_slabs_destroy(rn_slabs *slabs);

/* Whether a block of that size fits into a slab that is in use. */
bool rn_slabs_have_room(const rn_slabs *slabs, size_t size);

/* NULL if the system has no memory. */
void *rn_slabs_take(rn_slabs *slabs, size_t size);
void rn_slabs_return(rn_slabs *slabs, void *block);

/* Gives one empty slab back to the system. False if there is none. */
bool rn_slabs_shrink(rn_slabs *slabs);

#endif
