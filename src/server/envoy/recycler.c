#include "server/envoy/recycler.h"

#include <glib.h>
#include <string.h>

#define CLASS_STEP 64
#define MAX_SPARE_SIZE ((size_t)4 << 20)

typedef struct recycled_chunk {
    struct recycled_chunk *next;
    size_t size_class;
    char bytes[];
} recycled_chunk;

static size_t room_of(size_t size_class)
{
    return (size_class + 1) * CLASS_STEP;
}

static recycled_chunk *chunk_of(void *memory)
{
    return (recycled_chunk *)memory - 1;
}

static void *take(size_t size, void *context)
{
    recycler *self = context;
    size_t size_class = size / CLASS_STEP;
    recycled_chunk *chunk = size_class < RECYCLER_CLASS_COUNT ? self->spare[size_class] : NULL;
    if (chunk) {
        self->spare[size_class] = chunk->next;
        self->spare_size -= room_of(size_class);
    } else {
        chunk = g_malloc(sizeof *chunk + room_of(size_class));
        chunk->size_class = size_class;
    }
    return chunk->bytes;
}

static void give_back(void *memory, void *context)
{
    recycler *self = context;
    if (!memory)
        return;
    recycled_chunk *chunk = chunk_of(memory);
    if (chunk->size_class >= RECYCLER_CLASS_COUNT || self->spare_size >= MAX_SPARE_SIZE ||
        self->is_paused) {
        g_free(chunk);
        return;
    }
    chunk->next = self->spare[chunk->size_class];
    self->spare[chunk->size_class] = chunk;
    self->spare_size += room_of(chunk->size_class);
}

static void *take_zeroed(size_t count, size_t size, void *context)
{
    size_t total;
    return g_size_checked_mul(&total, count, size) ? memset(take(total, context), 0, total) : NULL;
}

static void *resize(void *memory, size_t size, void *context)
{
    void *moved = take(size, context);
    if (memory)
        memcpy(moved, memory, MIN(size, room_of(chunk_of(memory)->size_class)));
    give_back(memory, context);
    return moved;
}

void recycler_init(recycler *self)
{
    *self = (recycler){.allocator = {self, take, give_back, take_zeroed, resize}};
}

void recycler_destroy(recycler *self)
{
    for (size_t i = 0; i < RECYCLER_CLASS_COUNT; i++) {
        while (self->spare[i]) {
            recycled_chunk *chunk = self->spare[i];
            self->spare[i] = chunk->next;
            g_free(chunk);
        }
    }
}
