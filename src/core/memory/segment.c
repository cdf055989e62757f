#include "core/memory/segment.h"

_Static_assert(RN_PAGE_CELLS == 64, "a cell's page is found by a shift");

#define SET(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

static uint64_t fingerprint_at(const rn_segment *segment, size_t index)
{
    return rn_segment_cell(segment, index)->fingerprint;
}

static void move(rn_segment *segment, size_t to, size_t from)
{
    *rn_segment_cell(segment, to) = *rn_segment_cell(segment, from);
}

static void discard(rn_cell *cell, const rn_algorithm *algorithm, rn_account *account)
{
    if (algorithm->discard && !(cell->fingerprint & RN_BLOCK_BIT))
        algorithm->discard(&cell->state, account);
}

/* Gathers the cells at the front, in order. The segment is unusable until `spread`. */
static void gather(rn_segment *segment)
{
    size_t capacity = rn_segment_capacity(segment);
    size_t count = 0;
    for (size_t index = 0; index < capacity; index++) {
        move(segment, count, index);
        count += fingerprint_at(segment, index) != 0;
    }
}

/* Neighbouring cells that end up side by side, and how far below their homes they are in all. */
typedef struct run {
    int32_t length;
    int32_t shortfall;
} run;

/* Groups the gathered cells into runs, each of which should move less far than the next. */
static size_t plan_runs(const rn_segment *segment, run *runs)
{
    size_t run_count = 0;
    for (size_t index = 0; index < segment->count; index++) {
        size_t home = rn_segment_home(segment, fingerprint_at(segment, index));
        run last = {1, (int32_t)home - (int32_t)index};
        for (; run_count > 0; run_count--) {
            const run *before = &runs[run_count - 1];
            if ((int64_t)before->shortfall * last.length < (int64_t)last.shortfall * before->length)
                break;
            last = (run){before->length + last.length, before->shortfall + last.shortfall};
        }
        runs[run_count++] = last;
    }
    return run_count;
}

/* Moves each run of gathered cells so that it is centred on its homes. That puts cells as near to
 * their homes as their order allows, and nearly all within the lines that a search prefetches. */
static void spread(rn_segment *segment)
{
    size_t capacity = rn_segment_capacity(segment);
    for (size_t index = segment->count; index < capacity; index++)
        rn_segment_cell(segment, index)->fingerprint = 0;

    run runs[RN_SEGMENT_PAGES * RN_PAGE_CELLS];
    size_t index = segment->count;
    for (size_t run_count = plan_runs(segment, runs); run_count-- > 0;) {
        int32_t length = runs[run_count].length;
        int32_t mean = (runs[run_count].shortfall + length / 2) / length;
        size_t shift = RN_MIN((size_t)RN_MAX(mean, 0), capacity - segment->count);
        if (shift == 0)
            break;
        while (length-- > 0) {
            index--;
            move(segment, index + shift, index);
            rn_segment_cell(segment, index)->fingerprint = 0;
        }
    }
}

static void return_pages(rn_segment *segment, unsigned from, unsigned to, rn_account *account)
{
    for (unsigned page = from; page < to; page++)
        rn_return_page(account, RN_RELAXED(segment->pages[page]));
}

static rn_page_owner owner_of(rn_segment *segment, unsigned page)
{
    return (rn_page_owner){&segment->lock, &segment->pages[page]};
}

/* Puts pages in place up to `page_count`, without counting them yet. */
static bool take_pages(rn_segment *segment, unsigned page_count, rn_account *account)
{
    unsigned held = RN_RELAXED(segment->page_count);
    for (unsigned page = held; page < page_count; page++) {
        if (!rn_take_page(account, owner_of(segment, page))) {
            return_pages(segment, held, page, account);
            return false;
        }
    }
    return true;
}

static void spread_over(rn_segment *segment, unsigned page_count, rn_account *account)
{
    return_pages(segment, page_count, RN_RELAXED(segment->page_count), account);
    SET(segment->page_count, page_count);
    spread(segment);
}

rn_segment *rn_segment_new(rn_account *account)
{
    rn_segment *segment = rn_take_lines(account, sizeof *segment);
    if (segment)
        *segment = (rn_segment){.earliest_drain = INT64_MAX, .changes = RN_NO_CHANGES};
    return segment;
}

void rn_segment_free(rn_segment *segment, const rn_algorithm *algorithm, rn_account *account)
{
    rn_lock(&segment->lock); /* which keeps its pages in place */
    for (size_t index = 0; algorithm->discard && index < rn_segment_capacity(segment); index++) {
        if (fingerprint_at(segment, index))
            discard(rn_segment_cell(segment, index), algorithm, account);
    }
    return_pages(segment, 0, RN_RELAXED(segment->page_count), account);
    rn_return_lines(account, segment, sizeof *segment);
}

/* The index that a fingerprint has or would sort just before, within the run of cells around its
 * home. */
static size_t place_in_order(const rn_segment *segment, uint64_t fingerprint, size_t home)
{
    size_t capacity = rn_segment_capacity(segment);
    size_t index = home;
    while (index > 0 && fingerprint_at(segment, index - 1) >= fingerprint)
        index--;
    while (index < capacity && fingerprint_at(segment, index) &&
           fingerprint_at(segment, index) < fingerprint)
        index++;
    return index;
}

rn_state *rn_segment_search(const rn_segment *segment, uint64_t fingerprint)
{
    size_t index = place_in_order(segment, fingerprint, rn_segment_home(segment, fingerprint));
    if (index == rn_segment_capacity(segment) || fingerprint_at(segment, index) != fingerprint)
        return NULL;
    return &rn_segment_cell(segment, index)->state;
}

/* Shifts cells towards the nearest empty one, to open a gap just before `place`. */
static size_t open_gap(rn_segment *segment, size_t place)
{
    size_t capacity = rn_segment_capacity(segment);
    for (size_t distance = 0;; distance++) {
        if (place + distance < capacity && !fingerprint_at(segment, place + distance)) {
            for (size_t index = place + distance; index > place; index--)
                move(segment, index, index - 1);
            return place;
        }
        if (distance < place && !fingerprint_at(segment, place - 1 - distance)) {
            for (size_t index = place - 1 - distance; index < place - 1; index++)
                move(segment, index, index + 1);
            return place - 1;
        }
    }
}

rn_state *rn_segment_insert(rn_segment *segment, uint64_t fingerprint, const rn_state *state)
{
    size_t index = rn_segment_home(segment, fingerprint);
    if (fingerprint_at(segment, index))
        index = open_gap(segment, place_in_order(segment, fingerprint, index));
    rn_cell *cell = rn_segment_cell(segment, index);
    *cell = (rn_cell){fingerprint, *state};
    segment->count++;
    return &cell->state;
}

void rn_segment_sweep(rn_segment *segment, const rn_algorithm *algorithm, rn_account *account,
                      int64_t now)
{
    if (now < segment->earliest_drain)
        return;
    size_t count = segment->count;
    size_t capacity = rn_segment_capacity(segment);
    segment->earliest_drain = INT64_MAX;
    for (size_t index = 0; index < capacity; index++) {
        rn_cell *cell = rn_segment_cell(segment, index);
        if (!cell->fingerprint)
            continue;
        int64_t drained_at = rn_drained_at(algorithm, cell->fingerprint, &cell->state);
        if (drained_at > now ||
            (segment->changes.frees && rn_has_changed(&segment->changes, cell))) {
            segment->earliest_drain = RN_MIN(segment->earliest_drain, drained_at);
            if (algorithm->trim && !(cell->fingerprint & RN_BLOCK_BIT))
                algorithm->trim(&cell->state, account);
            continue;
        }
        segment->forgotten_until = RN_MAX(segment->forgotten_until, drained_at);
        discard(cell, algorithm, account);
        cell->fingerprint = 0;
        segment->count--;
    }
    if (segment->count < count) {
        gather(segment);
        spread(segment);
    }
}

bool rn_segment_resize(rn_segment *segment, unsigned page_count, rn_account *account)
{
    if (!take_pages(segment, page_count, account))
        return false;
    gather(segment);
    spread_over(segment, page_count, account);
    return true;
}

unsigned rn_pages_for(size_t count)
{
    size_t per_page = RN_PAGE_CELLS * 13 / 16;
    return (unsigned)RN_MIN((count + per_page - 1) / per_page, RN_SEGMENT_PAGES);
}

bool rn_segment_split(rn_segment *segment, rn_segment *upper, rn_account *account)
{
    unsigned depth = RN_RELAXED(segment->depth) + 1;
    uint64_t middle = segment->prefix | UINT64_C(1) << (64 - depth);
    size_t moving = 0;
    for (size_t index = 0; index < rn_segment_capacity(segment); index++)
        moving += fingerprint_at(segment, index) >= middle;

    /* Both halves get a page at least, so that the key which asked for room finds it. */
    rn_lock(&upper->lock);
    if (!take_pages(upper, rn_pages_for(moving + 1), account)) {
        rn_unlock(&upper->lock);
        return false;
    }

    gather(segment);
    segment->count -= moving;
    for (size_t index = 0; index < moving; index++)
        *rn_segment_cell(upper, index) = *rn_segment_cell(segment, segment->count + index);
    upper->count = moving;
    upper->earliest_drain = segment->earliest_drain;
    upper->forgotten_until = segment->forgotten_until;
    upper->changes = segment->changes;
    upper->prefix = middle;
    SET(upper->depth, depth);
    SET(segment->depth, depth);
    spread_over(upper, rn_pages_for(moving + 1), account);
    unsigned page_count = rn_pages_for(segment->count + 1);
    spread_over(segment, RN_MIN(page_count, RN_RELAXED(segment->page_count)), account);
    return true;
}

void rn_segment_merge(rn_segment *segment, rn_segment *upper, rn_account *account)
{
    gather(segment);
    gather(upper);
    if (RN_RELAXED(segment->page_count) == 0) {
        if (RN_RELAXED(upper->page_count))
            rn_hand_over_page(account, RN_RELAXED(upper->pages[0]), owner_of(segment, 0));
        SET(segment->page_count, RN_RELAXED(upper->page_count));
    } else {
        for (size_t index = 0; index < upper->count; index++)
            *rn_segment_cell(segment, segment->count + index) = *rn_segment_cell(upper, index);
        return_pages(upper, 0, RN_RELAXED(upper->page_count), account);
    }
    segment->count += upper->count;
    segment->earliest_drain = RN_MIN(segment->earliest_drain, upper->earliest_drain);
    segment->forgotten_until = RN_MAX(segment->forgotten_until, upper->forgotten_until);
    segment->changes.since = RN_MIN(segment->changes.since, upper->changes.since);
    segment->changes.bits |= upper->changes.bits;
    segment->changes.frees |= upper->changes.frees;
    SET(segment->depth, RN_RELAXED(segment->depth) - 1);
    spread(segment);

    /* Only 0 and 1 have this prefix, and neither is a key's fingerprint or a block's. */
    upper->prefix = 0;
    SET(upper->depth, 63);
    upper->count = 0;
    SET(upper->page_count, 0);
}
