#include "tools/replay/tally.h"

static void free_key(void *key)
{
    g_free(((key_tally *)key)->study);
    g_free(key);
}

void tally_init(tally *sum, int64_t moment_us)
{
    *sum =
        (tally){.keys = g_hash_table_new_full(NULL, NULL, NULL, free_key), .moment_us = moment_us};
}

void tally_clear(tally *sum)
{
    g_clear_pointer(&sum->keys, g_hash_table_destroy);
}

key_tally *tally_find(const tally *sum, uint64_t fingerprint)
{
    G_STATIC_ASSERT(sizeof(void *) == sizeof fingerprint);
    return g_hash_table_lookup(sum->keys, (void *)fingerprint);
}

key_tally *tally_key(tally *sum, uint64_t fingerprint, ration_text key)
{
    key_tally *found = tally_find(sum, fingerprint);
    if (found)
        return found;
    found = g_malloc0(sizeof *found + key.size);
    found->size = key.size;
    if (key.size)
        memcpy(found->bytes, key.data, key.size);
    g_hash_table_insert(sum->keys, (void *)fingerprint, found);
    return found;
}

void tally_turn(tally *sum, int64_t time_us)
{
    size_t place = BUSIEST_SHOWN;
    for (; place && sum->current.counts.requests > sum->busiest[place - 1].counts.requests;
         place--) {
        if (place < BUSIEST_SHOWN)
            sum->busiest[place] = sum->busiest[place - 1];
        sum->busiest[place - 1] = sum->current;
    }
    sum->current = (moment){.start_us = time_us - time_us % sum->moment_us};
}

static bool is_worse(const key_tally *a, const key_tally *b)
{
    if (a->counts.denied != b->counts.denied)
        return a->counts.denied > b->counts.denied;
    if (a->counts.shadow_denied != b->counts.shadow_denied)
        return a->counts.shadow_denied > b->counts.shadow_denied;
    if (a->counts.delayed != b->counts.delayed)
        return a->counts.delayed > b->counts.delayed;
    if (a->counts.requests != b->counts.requests)
        return a->counts.requests > b->counts.requests;
    int order = memcmp(a->bytes, b->bytes, MIN(a->size, b->size));
    return order ? order < 0 : a->size < b->size;
}

GPtrArray *tally_worst_keys(const tally *sum, size_t most)
{
    GPtrArray *worst = g_ptr_array_new();
    GHashTableIter keys;
    g_hash_table_iter_init(&keys, sum->keys);
    for (void *key; g_hash_table_iter_next(&keys, NULL, &key);) {
        guint place = worst->len;
        while (place && is_worse(key, worst->pdata[place - 1]))
            place--;
        g_ptr_array_insert(worst, (int)place, key);
        g_ptr_array_set_size(worst, (int)MIN(worst->len, most));
    }
    return worst;
}
