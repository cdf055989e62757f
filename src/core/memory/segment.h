/* A small hash table for the fingerprints that start with one prefix. All work on it is bounded by
 * its greatest size, which is what keeps a store of any size free of long pauses.
 *
 * Cells are sorted by fingerprint, and no empty cell lies between a key and its home, which is its
 * fingerprint scaled to the capacity. So a search walks one way and stops early even when the table
 * is nearly full, and resizing is two passes in place. Cells leave only in a sweep.
 *
 * The caller holds `lock`, except where a function says otherwise. */
#ifndef RATION_CORE_MEMORY_SEGMENT_H
#define RATION_CORE_MEMORY_SEGMENT_H

#include "core/algorithm/algorithm.h"

#include <stdalign.h>

/* Set in the fingerprint of a key's block, which so lies next to the key, under the same lock. A
 * block's `at` is the time when it ends. The key's pause lies there too. */
#define RN_BLOCK_BIT UINT64_C(1)

typedef struct rn_cell {
    uint64_t fingerprint; /* 0 in an empty cell */
    rn_state state;
} rn_cell;

#define RN_PAGE_CELLS (RN_PAGE_BYTES / sizeof(rn_cell))
#define RN_SEGMENT_PAGES 16
#define RN_REACH 4

#define RN_RELAXED(field) atomic_load_explicit(&(field), memory_order_relaxed)

/* Which cells of a segment have changed since somebody last saved them. It may name a few that have
 * not. Nothing here depends on where a cell lies, so cells move freely. */
typedef struct rn_changes {
    int64_t since; /* keys whose `at` is this or later */
    uint64_t
        bits;   /* and cells by rn_change_bit: blocks and keys that were reset have no such time */
    bool frees; /* some may drain sooner than their saved copies, so no sweep takes them */
} rn_changes;

#define RN_NO_CHANGES ((rn_changes){.since = INT64_MAX})

static inline uint64_t rn_change_bit(uint64_t fingerprint)
{
    return UINT64_C(1) << fingerprint % 64;
}

static inline bool rn_has_changed(const rn_changes *changes, const rn_cell *cell)
{
    return changes->bits & rn_change_bit(cell->fingerprint) ||
           (!(cell->fingerprint & RN_BLOCK_BIT) && cell->state.at >= changes->since);
}

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps cache lines apart
typedef struct rn_segment {
    rn_spinlock lock;
    size_t count;
    int64_t earliest_drain;        /* no cell has drained before this time */
    int64_t forgotten_until;       /* the latest time at which a swept cell still mattered */
    struct rn_segment *next_spare; /* under the table's directory lock */
    rn_changes changes;

    /* The shape, on lines of its own, which stay shared between cores. Prefetching reads it
     * without the lock. */
    alignas(RN_CACHE_LINE) uint64_t prefix; /* the first fingerprint that belongs here */
    _Atomic unsigned depth;                 /* bits in the prefix */
    _Atomic unsigned page_count;
    void *_Atomic pages[RN_SEGMENT_PAGES];
} rn_segment;

/* A segment with no pages, or NULL. Neither of these is called with the lock. */
rn_segment *rn_segment_new(rn_account *account);
void rn_segment_free(rn_segment *segment, const rn_algorithm *algorithm, rn_account *account);

/* Adds a fingerprint that is not there. Needs an empty cell. This and all below move cells. */
rn_state *rn_segment_insert(rn_segment *segment, uint64_t fingerprint, const rn_state *state);

/* Removes what has drained and trims the rest, if anything may have. */
void rn_segment_sweep(rn_segment *segment, const rn_algorithm *algorithm, rn_account *account,
                      int64_t now);

/* Grows a segment or shrinks it to a size that holds its cells. False, and no change, if there is
 * no memory. */
bool rn_segment_resize(rn_segment *segment, unsigned page_count, rn_account *account);

/* Moves the upper half of the fingerprints to `upper`, which has no pages, and locks it. False, and
 * no change, if there is no memory. */
bool rn_segment_split(rn_segment *segment, rn_segment *upper, rn_account *account);

/* Undoes a split. Each half has at most one page, and one page holds the cells of both. `upper` is
 * left with no pages and covers no key, so a thread that was waiting for its lock looks again. */
void rn_segment_merge(rn_segment *segment, rn_segment *upper, rn_account *account);

/* The pages that hold `count` cells with some room to grow. */
unsigned rn_pages_for(size_t count);

static inline size_t rn_segment_capacity(const rn_segment *segment)
{
    return RN_RELAXED(segment->page_count) * RN_PAGE_CELLS;
}

static inline bool rn_segment_covers(const rn_segment *segment, uint64_t fingerprint)
{
    return (fingerprint ^ segment->prefix) <= UINT64_MAX >> RN_RELAXED(segment->depth);
}

/* The first fingerprint after a segment's own; 0 after the last segment. */
static inline uint64_t rn_segment_end(const rn_segment *segment)
{
    return segment->prefix + (UINT64_MAX >> RN_RELAXED(segment->depth)) + 1;
}

static inline size_t rn_segment_home(const rn_segment *segment, uint64_t fingerprint)
{
    uint64_t fraction = fingerprint << RN_RELAXED(segment->depth);
    return (size_t)((rn_wide)fraction * rn_segment_capacity(segment) >> 64);
}

static inline rn_cell *rn_segment_cell(const rn_segment *segment, size_t index)
{
    return (rn_cell *)RN_RELAXED(segment->pages[index / RN_PAGE_CELLS]) + index % RN_PAGE_CELLS;
}

/* The whole of a search, from the home to where the fingerprint would have to be. */
rn_state *rn_segment_search(const rn_segment *segment, uint64_t fingerprint);

/* Nineteen keys in twenty are within RN_REACH cells of their home, and on its page. */
RN_ALWAYS_INLINE rn_state *rn_segment_find(const rn_segment *segment, uint64_t fingerprint)
{
    if (segment->count == 0)
        return NULL;
    size_t home = rn_segment_home(segment, fingerprint);
    rn_cell *page = RN_RELAXED(segment->pages[home / RN_PAGE_CELLS]);
    size_t index = home % RN_PAGE_CELLS;
    if (page[index].fingerprint == fingerprint)
        return &page[index].state;
    size_t step = page[index].fingerprint > fingerprint ? SIZE_MAX : 1;
    for (unsigned steps = 0; steps < RN_REACH && (index += step) < RN_PAGE_CELLS; steps++) {
        if (page[index].fingerprint == fingerprint)
            return &page[index].state;
    }
    return rn_segment_search(segment, fingerprint);
}

/* Asks for the lock and for a key's home, and returns the home's address. Needs no lock: a stale
 * shape only makes it ask for the wrong line. */
static inline uintptr_t rn_segment_prefetch(const rn_segment *segment, uint64_t fingerprint)
{
    /* Which page is wanted shows only once the first line of the shape has come. */
    __builtin_prefetch(&segment->pages[RN_SEGMENT_PAGES / 2]);
    __builtin_prefetch(&segment->pages[RN_SEGMENT_PAGES - 1]);
    size_t home = rn_segment_home(segment, fingerprint);
    uintptr_t address = (uintptr_t)RN_RELAXED(segment->pages[home / RN_PAGE_CELLS]) +
                        home % RN_PAGE_CELLS * sizeof(rn_cell);
    __builtin_prefetch((void *)address, 1);
    __builtin_prefetch(&segment->lock, 1);
    return address;
}

/* Asks for the lines beside a home, where a search may go on. The processor drops prefetches when
 * too many are under way, so a batch asks for all homes first and for these shortly before use. */
static inline void rn_prefetch_around(uintptr_t home)
{
    __builtin_prefetch((void *)(home - RN_CACHE_LINE), 1);
    __builtin_prefetch((void *)(home + RN_CACHE_LINE), 1);
    __builtin_prefetch((void *)(home - 2 * RN_CACHE_LINE), 1);
    __builtin_prefetch((void *)(home + 2 * RN_CACHE_LINE), 1);
}

/* From this time on a key or a block need not be kept. */
static inline int64_t rn_drained_at(const rn_algorithm *algorithm, uint64_t fingerprint,
                                    const rn_state *state)
{
    return fingerprint & RN_BLOCK_BIT ? rn_block_kept_until(&state->block, state->at)
                                      : algorithm->drained_at(state);
}

/* Keeps `earliest_drain` true after a change to a cell. */
static inline void rn_segment_note_drain(rn_segment *segment, int64_t now, int64_t drains_after)
{
    if (drains_after < segment->earliest_drain - now)
        segment->earliest_drain = now + drains_after;
}

#endif
