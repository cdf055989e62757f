#include "server/envoy/arena.h"

#include <glib.h>

/* Enough for a request that is at every limit at once. Pages cost nothing until they are used. */
#define ARENA_SIZE ((size_t)4 << 20)
#define ALIGNMENT sizeof(uint64_t)

void *envoy_arena_take(envoy_arena *arena, size_t size)
{
    if (size > ARENA_SIZE - arena->used) {
        arena->ran_out = true;
        return NULL;
    }
    void *memory = arena->buffer + arena->used;
    arena->used += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return memory;
}

static void *allocate(void *arena, size_t size)
{
    return envoy_arena_take(arena, size);
}

static void keep(void *arena G_GNUC_UNUSED, void *memory G_GNUC_UNUSED)
{
}

void envoy_arena_init(envoy_arena *arena)
{
    *arena = (envoy_arena){.allocator = {allocate, keep, arena}, .buffer = g_malloc(ARENA_SIZE)};
}

void envoy_arena_destroy(envoy_arena *arena)
{
    g_free(arena->buffer);
}
