/* Zeroed memory that is filled from its start, and freed all at once. A large one lies on huge
 * pages, as finding a small page costs about as much as fetching a row from it. */
#ifndef RATION_ENGINE_TABLES_REGION_H
#define RATION_ENGINE_TABLES_REGION_H

#include <stddef.h>

typedef struct rn_region {
    char *next, *end; /* what is not yet taken */
    void *block;
    size_t mapped_size; /* 0 if the block is GLib's */
} rn_region;

/* Aborts without memory, as GLib does. */
rn_region rn_region_new(size_t size);
void rn_region_free(const rn_region *region);

/* The caller knows that it fits. */
static inline void *rn_region_take(rn_region *region, size_t size)
{
    region->next += size;
    return region->next - size;
}

#endif
