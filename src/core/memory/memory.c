#include "core/memory/memory.h"

#include <sodium/core.h>
#include <sodium/randombytes.h>
#include <stdlib.h>

ration_status rn_memory_new(size_t cap_bytes, rn_memory **memory)
{
    if (cap_bytes && cap_bytes < RATION_MIN_MEMORY)
        return RATION_ERROR_MEMORY_CAP;
    *memory = sodium_init() < 0 ? NULL : aligned_alloc(alignof(rn_memory), sizeof(rn_memory));
    if (!*memory)
        return RATION_ERROR_MEMORY;
    **memory = (rn_memory){0};
    randombytes_buf((*memory)->hash_key, sizeof(*memory)->hash_key);
    rn_pool_init(&(*memory)->pool, cap_bytes ? cap_bytes : RATION_DEFAULT_MEMORY);
    return RATION_OK;
}

void rn_memory_free(rn_memory *memory)
{
    if (memory)
        rn_pool_destroy(&memory->pool);
    free(memory);
}

static void lock_ring(rn_memory *memory)
{
    rn_lock(&memory->tables_lock);
    rn_lock(&memory->tidy_lock);
}

static void unlock_ring(rn_memory *memory)
{
    rn_unlock(&memory->tidy_lock);
    rn_unlock(&memory->tables_lock);
}

rn_table *rn_memory_add_table(rn_memory *memory, const rn_algorithm *algorithm)
{
    rn_table *table = aligned_alloc(alignof(rn_table), sizeof *table);
    if (!table || !rn_table_init(table, algorithm, &memory->pool)) {
        free(table);
        return NULL;
    }
    table->memory = memory;
    table->jumps = memory->jumps;
    lock_ring(memory);
    table->serial = memory->next_serial++;
    if (!memory->tables)
        memory->tables = table->previous = table;
    table->next = memory->tables;
    table->previous = memory->tables->previous;
    table->previous->next = table->next->previous = table;
    unlock_ring(memory);
    return table;
}

void rn_memory_remove_table(rn_table *table)
{
    if (!table)
        return;
    rn_memory *memory = table->memory;
    lock_ring(memory);
    table->previous->next = table->next;
    table->next->previous = table->previous;
    memory->tables = table->next == table ? NULL : table->next;
    unlock_ring(memory);
    rn_table_destroy(table);
    free(table);
}

bool rn_memory_tidy(rn_memory *memory, int64_t now, unsigned looks, unsigned sweeps)
{
    rn_lock(&memory->tidy_lock);
    unsigned swept = 0;
    for (; memory->tables && looks > 0 && swept < sweeps; looks--) {
        swept += rn_table_tidy(memory->tables, now);
        memory->tables = memory->tables->next;
    }
    rn_unlock(&memory->tidy_lock);
    return swept > 0;
}

void rn_memory_usage(rn_memory *memory, ration_usage *usage)
{
    *usage = (ration_usage){.bytes = rn_pool_used_bytes(&memory->pool)};
    lock_ring(memory);
    rn_table *first = memory->tables;
    rn_unlock(&memory->tidy_lock);
    for (rn_table *table = first; table; table = table->next == first ? NULL : table->next)
        usage->keys += rn_table_count(table);
    rn_unlock(&memory->tables_lock);
}
