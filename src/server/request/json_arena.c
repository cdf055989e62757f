#include "server/request/json_arena.h"

#include <glib.h>
#include <jansson.h>
#include <stdalign.h>
#include <stddef.h>
#include <stdint.h>

/* Enough for a full batch of ordinary requests. What does not fit goes to malloc. */
#define ARENA_SIZE (2 * 1024 * 1024)

static _Thread_local struct {
    char *buffer;
    size_t size;
    size_t used;
    size_t live_count;
} arena;

static void *allocate(size_t size)
{
    if (size >= arena.size - arena.used)
        return g_malloc(size);
    void *memory = arena.buffer + arena.used;
    arena.used += (size / alignof(max_align_t) + 1) * alignof(max_align_t);
    arena.live_count++;
    return memory;
}

static void release(void *memory)
{
    if ((uintptr_t)memory - (uintptr_t)arena.buffer >= arena.size)
        g_free(memory);
    else if (--arena.live_count == 0)
        arena.used = 0;
}

void json_arena_install(void)
{
    json_object_seed(0);
    json_set_alloc_funcs(allocate, release);
}

void json_arena_open(void)
{
    arena.buffer = g_malloc(ARENA_SIZE);
    arena.size = ARENA_SIZE;
}

void json_arena_close(void)
{
    g_free(g_steal_pointer(&arena.buffer));
    arena.size = 0;
}
