/* The memory: tables that share one cap and one hash key. Any thread may call. */
#ifndef RATION_CORE_MEMORY_MEMORY_H
#define RATION_CORE_MEMORY_MEMORY_H

#include "core/base/siphash.h"
#include "core/memory/table.h"

/* Frees some of what is only worth keeping while there is room, and waits for no lock. False if
 * there is no more. `make` may be NULL. */
typedef struct rn_way {
    bool (*make)(void *context, int64_t now);
    void *context;
} rn_way;

enum {
    RN_FIRST_WAY,
    RN_LAST_WAY,
    RN_WAY_COUNT
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps cache lines apart
typedef struct rn_memory {
    unsigned char hash_key[RN_SIPHASH_KEY_SIZE];
    const rn_jumps *jumps; /* of the clock that gives its times, or NULL; set before any table */

    alignas(RN_CACHE_LINE) rn_pool pool;

    /* The ring's links change under both. Whoever holds `tidy_lock` waits for no segment, so a
     * request may wait for it while it holds some. */
    rn_spinlock tables_lock, tidy_lock;
    rn_table *tables; /* a ring, entered at the table to tidy next */
    uint64_t next_serial;

    rn_way ways[RN_WAY_COUNT]; /* set these while no other thread uses the memory */
} rn_memory;

/* A cap of 0 is the default one. */
ration_status rn_memory_new(size_t cap_bytes, rn_memory **memory);

/* Its tables go first. */
void rn_memory_free(rn_memory *memory);

/* NULL if there is no memory. */
rn_table *rn_memory_add_table(rn_memory *memory, const rn_algorithm *algorithm);
void rn_memory_remove_table(rn_table *table);

/* Reclaims drained state, taking the tables in turn, until it has looked at `looks` segments or
 * swept `sweeps`. It waits for no segment, so the caller may hold some. True if it swept any. */
bool rn_memory_tidy(rn_memory *memory, int64_t now, unsigned looks, unsigned sweeps);

static inline bool rn_make_way(const rn_way *way, int64_t now)
{
    return way->make && way->make(way->context, now);
}

/* What a request that finds the memory full does to free some of it, in this order. */
static inline bool rn_memory_reclaim(rn_memory *memory, int64_t now)
{
    enum {
        LOOKS = 32,
        SWEEPS = 4
    };
    return rn_memory_tidy(memory, now, LOOKS, SWEEPS);
}

static inline bool rn_memory_make_way(const rn_memory *memory, int64_t now)
{
    return rn_make_way(&memory->ways[RN_FIRST_WAY], now) ||
           rn_make_way(&memory->ways[RN_LAST_WAY], now);
}

void rn_memory_usage(rn_memory *memory, ration_usage *usage);

/* Makes any 64 bits a valid fingerprint: neither an empty cell's nor a block's. */
static inline uint64_t rn_as_fingerprint(uint64_t bits)
{
    bits &= ~RN_BLOCK_BIT;
    return bits ? bits : RN_BLOCK_BIT << 1;
}

/* What stands for a key in a table. Clients choose keys, so the hash is keyed. */
static inline uint64_t rn_memory_fingerprint(const rn_memory *memory, const void *key, size_t size)
{
    return rn_as_fingerprint(rn_siphash(memory->hash_key, key, size));
}

static inline void rn_memory_fingerprints(const rn_memory *memory, const rn_bytes *keys,
                                          size_t count, uint64_t *fingerprints)
{
    rn_siphash_many(memory->hash_key, keys, count, fingerprints);
    for (size_t i = 0; i < count; i++)
        fingerprints[i] = rn_as_fingerprint(fingerprints[i]);
}

#endif
