#include "core/memory/store.h"

#include <sodium/core.h>
#include <sodium/randombytes.h>
#include <stdlib.h>

ration_status rn_store_new(size_t cap_bytes, rn_store **store)
{
    if (cap_bytes && cap_bytes < RATION_MIN_MEMORY)
        return RATION_ERROR_MEMORY_CAP;
    *store = sodium_init() < 0 ? NULL : aligned_alloc(alignof(rn_store), sizeof(rn_store));
    if (!*store)
        return RATION_ERROR_MEMORY;
    **store = (rn_store){0};
    randombytes_buf((*store)->hash_key, sizeof(*store)->hash_key);
    rn_pool_init(&(*store)->pool, cap_bytes ? cap_bytes : RATION_DEFAULT_MEMORY);
    return RATION_OK;
}

void rn_store_free(rn_store *store)
{
    if (store)
        rn_pool_destroy(&store->pool);
    free(store);
}

rn_table *rn_store_add_table(rn_store *store, const rn_algorithm *algorithm)
{
    rn_table *table = aligned_alloc(alignof(rn_table), sizeof *table);
    if (!table || !rn_table_init(table, algorithm, &store->pool)) {
        free(table);
        return NULL;
    }
    table->store = store;
    rn_lock(&store->tables_lock);
    table->serial = store->next_serial++;
    if (!store->tables)
        store->tables = table->previous = table;
    table->next = store->tables;
    table->previous = store->tables->previous;
    table->previous->next = table->next->previous = table;
    rn_unlock(&store->tables_lock);
    return table;
}

void rn_store_remove_table(rn_table *table)
{
    if (!table)
        return;
    rn_store *store = table->store;
    rn_lock(&store->tables_lock);
    table->previous->next = table->next;
    table->next->previous = table->previous;
    store->tables = table->next == table ? NULL : table->next;
    rn_unlock(&store->tables_lock);
    rn_table_destroy(table);
    free(table);
}

bool rn_store_tidy(rn_store *store, int64_t now, unsigned looks, unsigned sweeps)
{
    if (!rn_try_lock(&store->tables_lock))
        return false;
    unsigned swept = 0;
    for (; store->tables && looks > 0 && swept < sweeps; looks--) {
        swept += rn_table_tidy(store->tables, now);
        store->tables = store->tables->next;
    }
    rn_unlock(&store->tables_lock);
    return swept > 0;
}

void rn_store_usage(rn_store *store, ration_usage *usage)
{
    *usage = (ration_usage){.bytes = rn_pool_used_bytes(&store->pool)};
    rn_lock(&store->tables_lock);
    for (rn_table *table = store->tables; table;) {
        usage->keys += rn_table_count(table);
        table = table->next == store->tables ? NULL : table->next;
    }
    rn_unlock(&store->tables_lock);
}
