#include "server/envoy/recycler.h"

#include <glib.h>
#include <string.h>

#define CLASS_STEP 64
#define MAX_SPARE_SIZE ((size_t)4 << 20)

typedef struct recycled_block {
    struct recycled_block *next;
    size_t size_class;
    char bytes[];
} recycled_block;

static size_t room_of(size_t size_class)
{
    return (size_class + 1) * CLASS_STEP;
}

static recycled_block *block_of(void *memory)
{
    return (recycled_block *)memory - 1;
}

static void *take(size_t size, void *context)
{
    recycler *self = context;
    size_t size_class = size / CLASS_STEP;
    recycled_block *block = size_class < RECYCLER_CLASS_COUNT ? self->spare[size_class] : NULL;
    if (block) {
        self->spare[size_class] = block->next;
        self->spare_size -= room_of(size_class);
    } else {
        block = g_malloc(sizeof *block + room_of(size_class));
        block->size_class = size_class;
    }
    return block->bytes;
}

static void give_back(void *memory, void *context)
{
    recycler *self = context;
    if (!memory)
        return;
    recycled_block *block = block_of(memory);
    if (block->size_class >= RECYCLER_CLASS_COUNT || self->spare_size >= MAX_SPARE_SIZE ||
        self->is_paused) {
        g_free(block);
        return;
    }
    block->next = self->spare[block->size_class];
    self->spare[block->size_class] = block;
    self->spare_size += room_of(block->size_class);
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
        memcpy(moved, memory, MIN(size, room_of(block_of(memory)->size_class)));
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
            recycled_block *block = self->spare[i];
            self->spare[i] = block->next;
            g_free(block);
        }
    }
}
