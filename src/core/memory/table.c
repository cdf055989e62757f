#include "core/memory/table.h"

/* Until there are this many bits of prefix, a segment splits rather than take a second page, so
 * that threads on a small table seldom want the same lock. */
#define EAGER_DEPTH 6

/* Halves with no more keys than this merge, which leaves them far from the next split. */
#define MERGE_CELLS (RN_PAGE_CELLS / 2)

static size_t directory_bytes(unsigned depth)
{
    return sizeof(rn_directory) + (sizeof(void *) << depth);
}

static rn_directory *new_directory(rn_table *table, unsigned depth, rn_directory *replaced)
{
    rn_directory *directory = rn_take_bytes(&table->account, directory_bytes(depth));
    if (directory)
        *directory = (rn_directory){.replaced = replaced, .depth = depth};
    return directory;
}

static void free_directories(rn_table *table, rn_directory *directory)
{
    while (directory) {
        rn_directory *replaced = directory->replaced;
        rn_return_bytes(&table->account, directory, directory_bytes(directory->depth));
        directory = replaced;
    }
}

bool rn_table_init(rn_table *table, const rn_algorithm *algorithm, rn_pool *pool)
{
    *table = (rn_table){.algorithm = algorithm};
    rn_account_open(&table->account, pool);
    rn_directory *directory = new_directory(table, 0, NULL);
    rn_segment *segment = directory ? rn_segment_new(&table->account) : NULL;
    if (!segment) {
        free_directories(table, directory);
        rn_account_close(&table->account);
        return false;
    }
    atomic_init(&directory->segments[0], segment);
    atomic_init(&table->directory, directory);
    return true;
}

void rn_table_destroy(rn_table *table)
{
    uint64_t fingerprint = 0;
    do {
        rn_segment *segment = rn_table_segment(table, fingerprint);
        fingerprint = rn_segment_end(segment);
        rn_segment_free(segment, table->algorithm, &table->account);
    } while (fingerprint);
    while (table->spares) {
        rn_segment *spare = table->spares;
        table->spares = spare->next_spare;
        rn_segment_free(spare, table->algorithm, &table->account);
    }
    free_directories(table, table->directory);
    rn_account_close(&table->account);
}

size_t rn_table_count(rn_table *table)
{
    size_t count = 0;
    uint64_t fingerprint = 0;
    do {
        rn_segment *segment = rn_table_lock(table, fingerprint);
        count += segment->count;
        fingerprint = rn_segment_end(segment);
        rn_unlock(&segment->lock);
    } while (fingerprint);
    return count;
}

/* Makes the directory tell apart prefixes of `depth` bits. */
static bool deepen(rn_table *table, unsigned depth)
{
    rn_lock(&table->directory_lock);
    rn_directory *old = table->directory;
    rn_directory *directory = old->depth < depth ? new_directory(table, depth, old) : old;
    if (directory && directory != old) {
        for (size_t index = 0; index < (size_t)1 << depth; index++)
            atomic_init(&directory->segments[index], RN_RELAXED(old->segments[index / 2]));
        table->directory = directory;
    }
    rn_unlock(&table->directory_lock);
    return directory != NULL;
}

static void publish(rn_table *table, rn_segment *segment)
{
    rn_lock(&table->directory_lock);
    rn_directory *directory = table->directory;
    size_t first = segment->prefix >> (64 - directory->depth);
    size_t count = (size_t)1 << (directory->depth - RN_RELAXED(segment->depth));
    for (size_t index = first; index < first + count; index++)
        atomic_store_explicit(&directory->segments[index], segment, memory_order_release);
    rn_unlock(&table->directory_lock);
}

static rn_segment *take_spare(rn_table *table)
{
    rn_lock(&table->directory_lock);
    rn_segment *spare = table->spares;
    if (spare)
        table->spares = spare->next_spare;
    rn_unlock(&table->directory_lock);
    return spare ? spare : rn_segment_new(&table->account);
}

static void keep_spare(rn_table *table, rn_segment *spare)
{
    rn_lock(&table->directory_lock);
    spare->next_spare = table->spares;
    table->spares = spare;
    rn_unlock(&table->directory_lock);
}

static bool split(rn_table *table, rn_segment **segment, uint64_t fingerprint)
{
    rn_segment *lower = *segment;
    if (!deepen(table, RN_RELAXED(lower->depth) + 1))
        return false;
    rn_segment *upper = take_spare(table);
    if (!upper)
        return false;
    if (!rn_segment_split(lower, upper, &table->account)) {
        keep_spare(table, upper);
        return false;
    }
    publish(table, upper);
    bool goes_up = rn_segment_covers(upper, fingerprint);
    *segment = goes_up ? upper : lower;
    rn_unlock(goes_up ? &lower->lock : &upper->lock);
    return true;
}

static bool grow(rn_table *table, rn_segment **segment, uint64_t fingerprint)
{
    unsigned page_count = RN_RELAXED((*segment)->page_count);
    bool eager = page_count > 0 && RN_RELAXED((*segment)->depth) < EAGER_DEPTH;
    if (eager || page_count == RN_SEGMENT_PAGES)
        return split(table, segment, fingerprint);
    return rn_segment_resize(*segment, page_count + 1, &table->account);
}

static bool is_filled_to(const rn_segment *segment, size_t eighths)
{
    return segment->count >= rn_segment_capacity(segment) / 8 * eighths;
}

bool rn_table_make_room(rn_table *table, rn_segment **segment, uint64_t fingerprint, int64_t now)
{
    if (!is_filled_to(*segment, 7))
        return true;
    rn_segment_sweep(*segment, table->algorithm, &table->account, now);
    /* A sweep that frees little would soon have to run again. */
    if (!is_filled_to(*segment, 6))
        return true;
    while (grow(table, segment, fingerprint) && is_filled_to(*segment, 7))
        continue;
    return !is_filled_to(*segment, 7);
}

static bool is_sparse(const rn_segment *segment, size_t further_cells)
{
    return RN_RELAXED(segment->page_count) <= 1 && segment->count + further_cells <= MERGE_CELLS;
}

/* Merges an upper half into the lower one, which then takes its place as the locked `*segment`.
 * Without this, each key of a table that was once flooded would need a page to itself. */
static bool merge_down(rn_table *table, rn_segment **segment)
{
    rn_segment *upper = *segment;
    unsigned depth = RN_RELAXED(upper->depth);
    uint64_t half = depth ? UINT64_C(1) << (64 - depth) : 0;
    if (!(upper->prefix & half) || !is_sparse(upper, 0))
        return false;
    rn_segment *lower = rn_table_segment(table, upper->prefix - half);
    if (!rn_try_lock(&lower->lock))
        return false;
    if (RN_RELAXED(lower->depth) != depth || !is_sparse(lower, upper->count)) {
        rn_unlock(&lower->lock);
        return false;
    }
    rn_segment_merge(lower, upper, &table->account);
    publish(table, lower);
    rn_unlock(&upper->lock);
    keep_spare(table, upper);
    *segment = lower;
    return true;
}

bool rn_table_tidy(rn_table *table, int64_t now)
{
    rn_segment *segment = rn_table_segment(table, table->tidy_from);
    if (!rn_try_lock(&segment->lock)) {
        table->tidy_from += (UINT64_MAX >> RN_RELAXED(segment->depth)) + 1;
        return false;
    }
    table->tidy_from = rn_segment_end(segment);
    bool due = now >= segment->earliest_drain;
    rn_segment_sweep(segment, table->algorithm, &table->account, now);
    unsigned page_count = rn_pages_for(segment->count);
    if (!is_filled_to(segment, 4) && page_count < RN_RELAXED(segment->page_count))
        rn_segment_resize(segment, page_count, &table->account);
    while (merge_down(table, &segment))
        continue;
    rn_unlock(&segment->lock);
    return due;
}
