/* One thread's allocator for nghttp2, which takes and frees some ten small chunks for each stream.
 * Freed chunks are kept by size, so a steady load does not reach malloc. */
#ifndef RATION_SERVER_ENVOY_RECYCLER_H
#define RATION_SERVER_ENVOY_RECYCLER_H

#include <nghttp2/nghttp2.h>
#include <stdbool.h>

#define RECYCLER_CLASS_COUNT 16

typedef struct recycler {
    nghttp2_mem allocator;
    struct recycled_chunk *spare[RECYCLER_CLASS_COUNT];
    size_t spare_size; /* of them all */
    bool is_paused;    /* freed chunks are not kept */
} recycler;

void recycler_init(recycler *self);
void recycler_destroy(recycler *self);

#endif
