/* A hash table whose buckets hold their two to four rows side by side, so that finding a row is one
 * fetch from memory after that of a pointer.
 *
 * Each shard has one region: the pointers, the buckets, and a fifth as much to spare. A bucket that
 * changes its size is written anew in the spare part. When that is used up, or the buckets are too
 * full, the writer builds the whole shard anew. It holds a lock only to swap either in. */
#include "engine/tables/rows.h"

#include "core/base/arithmetic.h"
#include "core/base/spinlock.h"
#include "engine/tables/region.h"

enum {
    SHARD_BITS = 3,
    LOCK_BITS = 4,            /* in each shard, which has at least as many buckets */
    MOST_ROWS_PER_BUCKET = 4, /* on average */
    USUAL_BUCKET_LINES = 6,
    SPARE_SHARE = 5
};

typedef struct __attribute__((packed)) bucket {
    uint32_t size;
    char bytes[];
} bucket;

typedef struct shard {
    /* Readers need the lock of their place for these, and for what they lead to. */
    bucket **buckets; /* 2^bits, each NULL if it is empty */
    unsigned bits;

    rn_region region;
    size_t count, size; /* of its rows */
} shard;

typedef union padded_lock {
    rn_spinlock lock;
    char line[RN_CACHE_LINE];
} padded_lock;

struct rn_rows {
    padded_lock locks[1 << (SHARD_BITS + LOCK_BITS)];
    shard shards[1 << SHARD_BITS];
    atomic_size_t counts[2]; /* by `is_digest` */
    size_t removal_count;
};

/* With room for the rows of `like`, and `more` bytes. */
static shard new_shard(unsigned bits, const shard *like, size_t more)
{
    size_t pointer_size = sizeof(bucket *) << bits;
    size_t size = pointer_size + (sizeof(bucket) << bits) + like->size;
    shard made = {.bits = bits,
                  .region = rn_region_new(size + size / SPARE_SHARE + more),
                  .count = like->count,
                  .size = like->size};
    made.buckets = rn_region_take(&made.region, pointer_size);
    return made;
}

rn_rows *rn_rows_new(void)
{
    rn_text_hash_seed();
    rn_rows *rows = g_new0(rn_rows, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(rows->shards); i++)
        rows->shards[i] = new_shard(LOCK_BITS, &(shard){0}, 0);
    return rows;
}

void rn_rows_free(rn_rows *rows)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rows->shards); i++)
        rn_region_free(&rows->shards[i].region);
    g_free(rows);
}

size_t rn_rows_count_of(const rn_rows *rows, bool are_digests)
{
    return rows->counts[are_digests];
}

size_t rn_rows_count(const rn_rows *rows)
{
    return rows->counts[false] + rows->counts[true];
}

size_t rn_rows_removal_count(const rn_rows *rows)
{
    return rows->removal_count;
}

uint64_t rn_place_of_key(rn_row_key key)
{
    return rn_text_wide_hash(key.bytes);
}

static size_t shard_index(uint64_t place)
{
    return place >> (64 - SHARD_BITS);
}

static rn_spinlock *lock_of(rn_rows *rows, uint64_t place)
{
    return &rows->locks[place >> (64 - SHARD_BITS - LOCK_BITS)].lock;
}

/* By the next bits, so that doubling keeps the order of a walk. */
static bucket **slot_of(const shard *home, uint64_t place)
{
    return &home->buckets[place << SHARD_BITS >> (64 - home->bits)];
}

RN_ALWAYS_INLINE void prefetch(const bucket *wanted)
{
    for (size_t line = 0; wanted && line < USUAL_BUCKET_LINES; line++)
        __builtin_prefetch((const char *)wanted + line * RN_CACHE_LINE);
}

static inline const rn_row *find_in(const bucket *within, rn_row_key key, uint64_t place)
{
    if (!within)
        return NULL;
    prefetch(within);
    RN_EACH_ROW (row, within->bytes, within->size) {
        if (row->tag == (uint8_t)place && rn_row_has_key(row, key))
            return row;
    }
    return NULL;
}

/* False if `room` had to grow instead. */
static inline bool copy_and_unlock(rn_spinlock *held, const void *bytes, size_t size, GString *room)
{
    bool fits = size < room->allocated_len;
    if (fits && size)
        memcpy(room->str, bytes, size);
    rn_unlock(held);
    if (fits)
        room->len = size;
    else
        g_string_set_size(room, size);
    return fits;
}

const rn_row *rn_rows_read(rn_rows *rows, rn_row_key key, GString *room)
{
    uint64_t place = rn_place_of_key(key);
    rn_spinlock *lock = lock_of(rows, place);
    for (;;) {
        rn_lock(lock);
        const rn_row *row = find_in(*slot_of(&rows->shards[shard_index(place)], place), key, place);
        if (copy_and_unlock(lock, row, row && !row->is_removal ? row->size : 0, room))
            return room->len ? (const rn_row *)room->str : NULL;
    }
}

void rn_rows_prefetch(rn_rows *rows, rn_row_key key)
{
    uint64_t place = rn_place_of_key(key);
    rn_lock(lock_of(rows, place));
    prefetch(*slot_of(&rows->shards[shard_index(place)], place));
    rn_unlock(lock_of(rows, place));
}

bool rn_rows_walk(rn_rows *rows, uint64_t *place, GString *room)
{
    const shard *home = &rows->shards[shard_index(*place)];
    rn_spinlock *lock = lock_of(rows, *place);
    for (;;) {
        rn_lock(lock);
        unsigned bits = home->bits;
        const bucket *found = *slot_of(home, *place);
        if (copy_and_unlock(lock, found ? found->bytes : NULL, found ? found->size : 0, room)) {
            *place = (*place | UINT64_MAX >> (SHARD_BITS + bits)) + 1;
            return *place != 0;
        }
    }
}

const rn_row *rn_rows_find(const rn_rows *rows, rn_row_key key)
{
    uint64_t place = rn_place_of_key(key);
    return find_in(*slot_of(&rows->shards[shard_index(place)], place), key, place);
}

/* To the newest bucket of the region, which is made if it is NULL. Returns the copy. */
static void *append(rn_region *region, bucket **newest, const void *bytes, size_t size)
{
    if (!*newest)
        *newest = rn_region_take(region, sizeof(bucket));
    (*newest)->size += (uint32_t)size;
    return memcpy(rn_region_take(region, size), bytes, size);
}

static void split(shard *into, const bucket *whole, size_t index)
{
    for (bucket **half = &into->buckets[2 * index]; half < &into->buckets[2 * index + 2]; half++) {
        RN_EACH_ROW (row, whole->bytes, whole->size) {
            if (slot_of(into, rn_place_of_key(rn_row_key_of(row))) == half)
                append(&into->region, half, row, row->size);
        }
    }
}

static void rebuild(rn_rows *rows, size_t index, bool doubles, size_t more)
{
    shard old = rows->shards[index], next = new_shard(old.bits + doubles, &old, more);
    for (size_t i = 0; i < (size_t)1 << old.bits; i++) {
        const bucket *from = old.buckets[i];
        if (from && doubles)
            split(&next, from, i);
        else if (from)
            append(&next.region, &next.buckets[i], from->bytes, from->size);
    }
    padded_lock *locks = &rows->locks[index << LOCK_BITS];
    for (size_t i = 0; i < 1 << LOCK_BITS; i++)
        rn_lock(&locks[i].lock);
    rows->shards[index] = next;
    for (size_t i = 0; i < 1 << LOCK_BITS; i++)
        rn_unlock(&locks[i].lock);
    rn_region_free(&old.region);
}

/* So that the place's bucket can be written anew, with `more` bytes. */
static void make_room(rn_rows *rows, uint64_t place, size_t more)
{
    const shard *home = &rows->shards[shard_index(place)];
    const bucket *old = *slot_of(home, place);
    size_t needed = sizeof *old + (old ? old->size : 0) + more;
    bool doubles = home->count >= (size_t)MOST_ROWS_PER_BUCKET << home->bits;
    if (doubles || needed > (size_t)(home->region.end - home->region.next))
        rebuild(rows, shard_index(place), doubles, needed);
}

static void tally(rn_rows *rows, shard *home, const rn_row *row, int change)
{
    if (!row)
        return;
    home->count += (size_t)change;
    home->size += (size_t)change * row->size;
    if (row->is_removal)
        rows->removal_count += (size_t)change;
    else
        rows->counts[row->is_digest] += (size_t)change;
}

static void stamp(rn_row *row, uint64_t place, uint8_t load)
{
    row->tag = (uint8_t)place;
    row->load = load;
}

static void replace_bucket(rn_rows *rows, rn_row_key key, const rn_row *row, uint8_t load)
{
    uint64_t place = rn_place_of_key(key);
    make_room(rows, place, row ? row->size : 0);
    shard *home = &rows->shards[shard_index(place)];
    bucket **slot = slot_of(home, place), *old = *slot, *next = NULL;
    const rn_row *replaced = find_in(old, key, place);
    if (old) {
        RN_EACH_ROW (kept, old->bytes, old->size) {
            if (!rn_row_has_key(kept, key))
                append(&home->region, &next, kept, kept->size);
        }
    }
    if (row)
        stamp(append(&home->region, &next, row, row->size), place, load);

    /* In this order a count is never 0 while a reader could find such a row. */
    tally(rows, home, row, 1);
    rn_lock(lock_of(rows, place));
    *slot = next;
    rn_unlock(lock_of(rows, place));
    tally(rows, home, replaced, -1);
}

void rn_rows_put(rn_rows *rows, rn_row_key key, const rn_row *row, uint8_t load)
{
    rn_row *old = (rn_row *)rn_rows_find(rows, key);
    if (old && row && old->size == row->size && old->is_removal == row->is_removal) {
        uint64_t place = rn_place_of_key(key);
        rn_lock(lock_of(rows, place));
        stamp(memcpy(old, row, row->size), place, load);
        rn_unlock(lock_of(rows, place));
    } else if (old || row) {
        replace_bucket(rows, key, row, load);
    }
}
