/* Room for the one message that a thread is reading. Its size is fixed, which bounds what a
 * message of very many tiny fields can cost. */
#ifndef RATION_SERVER_ENVOY_ARENA_H
#define RATION_SERVER_ENVOY_ARENA_H

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

typedef struct envoy_arena {
    ProtobufCAllocator allocator;
    char *buffer;
    size_t used;
    bool ran_out; /* since the last reset */
} envoy_arena;

void envoy_arena_init(envoy_arena *arena);
void envoy_arena_destroy(envoy_arena *arena);

/* NULL if there is no room. */
void *envoy_arena_take(envoy_arena *arena, size_t size);

/* Takes back everything. */
static inline void envoy_arena_reset(envoy_arena *arena)
{
    arena->used = 0;
    arena->ran_out = false;
}

#endif
