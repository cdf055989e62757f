/* The keys of one limit: a directory from the first bits of a fingerprint to a segment. A full
 * segment grows a page at a time and then splits, so nothing is ever rehashed as a whole. Halves
 * that are nearly empty merge again. */
#ifndef RATION_CORE_MEMORY_TABLE_H
#define RATION_CORE_MEMORY_TABLE_H

#include "core/memory/segment.h"

typedef struct rn_directory {
    struct rn_directory *replaced; /* kept, as a reader may still be in it */
    unsigned depth;
    rn_segment *_Atomic segments[];
} rn_directory;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps cache lines apart
typedef struct rn_table {
    rn_directory *_Atomic directory;
    const rn_algorithm *algorithm;
    struct rn_memory *memory;
    uint64_t serial;              /* a thread locks tables in rising order of this */
    const rn_jumps *jumps;        /* the memory's */
    _Atomic int64_t paused_until; /* no pause of any key matters from then on */
    atomic_bool is_saved;         /* somebody clears the `changes` of its segments */
    atomic_bool has_changes;      /* in some segment; whoever saves them clears this first */

    alignas(RN_CACHE_LINE) rn_account account;
    rn_spinlock directory_lock;
    rn_segment *spares; /* left over from merges; kept, as a reader may still be at one */
    struct rn_table *next, *previous; /* the memory's ring */
    uint64_t tidy_from;               /* a fingerprint in the segment to tidy next */
} rn_table;

bool rn_table_init(rn_table *table, const rn_algorithm *algorithm, rn_pool *pool);
void rn_table_destroy(rn_table *table);

/* It may count a few keys twice if segments merge meanwhile. */
size_t rn_table_count(rn_table *table);

/* Makes sure that the locked `*segment` has room for a new key, by sweeping or growing. After a
 * split, `*segment` is the half that the fingerprint belongs to, and the only one locked. */
bool rn_table_make_room(rn_table *table, rn_segment **segment, uint64_t fingerprint, int64_t now);

/* Looks at the next segment in turn, unless it is locked. Needs the memory's `tidy_lock`. True if
 * it had to be swept. */
bool rn_table_tidy(rn_table *table, int64_t now);

/* The segment of a fingerprint, unless it is splitting or merging. */
static inline rn_segment *rn_table_segment(const rn_table *table, uint64_t fingerprint)
{
    rn_directory *directory = atomic_load_explicit(&table->directory, memory_order_acquire);
    size_t index = fingerprint >> 1 >> (63 - directory->depth);
    return atomic_load_explicit(&directory->segments[index], memory_order_acquire);
}

static inline rn_segment *rn_table_lock(const rn_table *table, uint64_t fingerprint)
{
    for (;;) {
        rn_segment *segment = rn_table_segment(table, fingerprint);
        rn_lock(&segment->lock);
        if (rn_segment_covers(segment, fingerprint))
            return segment;
        rn_unlock(&segment->lock);
    }
}

static inline bool rn_table_has_pauses(const rn_table *table, int64_t now)
{
    return now < RN_RELAXED(table->paused_until);
}

static inline void rn_table_note_pause(rn_table *table, rn_pause pause)
{
    int64_t until = RN_RELAXED(table->paused_until);
    while (until < pause.end + pause.refill &&
           !atomic_compare_exchange_weak(&table->paused_until, &until, pause.end + pause.refill))
        continue;
}

/* These two mark a change in a locked segment: to a key whose `at` is now `since` or later, and to
 * any one cell. A busy segment is marked already, and pays for one comparison. */
static inline void rn_table_note_change(rn_table *table, rn_segment *segment, int64_t since)
{
    if (since >= segment->changes.since)
        return;
    segment->changes.since = since;
    if (!table->has_changes)
        table->has_changes = true;
}

static inline void rn_table_note_cell(rn_table *table, rn_segment *segment, uint64_t fingerprint)
{
    segment->changes.bits |= rn_change_bit(fingerprint);
    if (!table->has_changes)
        table->has_changes = true;
}

#endif
