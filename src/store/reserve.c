#include "store/reserve.h"

#include <glib.h>
#include <string.h>

#define MOST_RUNS 64
#define MOST_TOTAL (UINT64_C(1) << 52) /* which Lua still adds to exactly */
#define WORDS(type) (sizeof(type) / sizeof(uint64_t))

typedef struct run {
    uint64_t start, end, returned;
} run;

typedef struct book {
    uint64_t era, total;
    run runs[]; /* in order, with unsettled charges between them */
} book;

static book *book_of(const rn_booking *self)
{
    return self->place.count >= WORDS(book) ? (void *)self->place.words : NULL;
}

static size_t count_runs(const rn_booking *self)
{
    return (self->place.count - WORDS(book)) / WORDS(run);
}

static bool set_run_count(rn_booking *self, size_t count)
{
    return rn_blob_set_count(&self->place, WORDS(book) + count * WORDS(run));
}

static void keep_book(rn_booking *self, int64_t until_us)
{
    rn_blob_keep_until(&self->place, MAX(until_us, self->place.state->blob.until));
    self->terms->has_changed = true;
}

static void open_reservation(const rn_booking *self, rn_blob_place *place)
{
    rn_blob_open(place, self->terms->reservations,
                 rn_reservation_fingerprint(self->terms, self->place.fingerprint),
                 self->place.now_us);
}

static void keep_reservation(const rn_booking *self, int64_t until_us)
{
    rn_blob_place place;
    open_reservation(self, &place);
    rn_blob_keep_until(&place, until_us);
    rn_blob_close(&place);
}

static int64_t expiry_of(const rn_booking *self)
{
    return self->place.now_us + self->terms->hold_for;
}

void rn_booking_open(rn_booking *self, rn_reserve_terms *terms, const rn_algorithm *algorithm,
                     uint64_t fingerprint, int64_t now_us)
{
    self->terms = terms;
    self->is_of_bucket = algorithm->is_bucket;
    terms->has_changed = false;
    rn_blob_open(&self->place, terms->books, fingerprint, now_us);
}

void rn_booking_note_emptied(rn_booking *self)
{
    book *kept = book_of(self);
    if (!kept)
        return;
    *kept = (book){.era = MAX((uint64_t)self->place.now_us, kept->era + 1)};
    set_run_count(self, 0);
    keep_book(self, 0);
}

/* Returns where the charge starts. */
static uint64_t add_to_total(rn_booking *self, uint64_t cost)
{
    if (!self->is_of_bucket)
        return 0;
    if (book_of(self)->total + cost > MOST_TOTAL)
        rn_booking_note_emptied(self);
    book_of(self)->total += cost;
    return book_of(self)->total - cost;
}

static void join(run *runs, size_t count, size_t index)
{
    runs[index].end = runs[index + 1].end;
    runs[index].returned += runs[index + 1].returned;
    memmove(runs + index + 1, runs + index + 2, (count - index - 2) * sizeof(run));
}

/* A charge within a run can tell less of what came after it, and so gets less back. The two runs
 * that are joined are those where that is the least part of all that came after. */
static size_t find_nearest(const book *kept, size_t count)
{
    size_t nearest = 0;
    double least = 2;
    for (size_t i = 0; i + 1 < count; i++) {
        double part = (double)(kept->runs[i + 1].end - kept->runs[i].start) /
                      (double)(kept->total - kept->runs[i].start);
        nearest = part < least ? i : nearest;
        least = MIN(part, least);
    }
    return nearest;
}

/* Without memory for a run, its charges stay as they were estimated. */
static void add_run(rn_booking *self, run added)
{
    size_t count = count_runs(self), index = count;
    run *runs = book_of(self)->runs;
    while (index && runs[index - 1].start > added.start)
        index--;
    if (index && runs[index - 1].end >= added.start) {
        index--;
        runs[index].end = MAX(runs[index].end, added.end);
        runs[index].returned += added.returned;
    } else if (set_run_count(self, count + 1)) {
        runs = ((book *)(void *)self->place.words)->runs;
        memmove(runs + index + 1, runs + index, (count++ - index) * sizeof(run));
        runs[index] = added;
    } else {
        return;
    }
    if (index + 1 < count && runs[index].end == runs[index + 1].start)
        join(runs, count--, index);
    if (count > MOST_RUNS) {
        join(runs, count, find_nearest(book_of(self), count));
        count--;
    }
    set_run_count(self, count);
}

static uint64_t cost_after(const rn_booking *self, const rn_reservation *found)
{
    const book *kept = book_of(self);
    uint64_t cost = (uint64_t)rn_excess(kept->total, found->start + found->charged);
    for (size_t i = count_runs(self); i-- > 0 && kept->runs[i].end > found->start;) {
        rn_wide before = rn_excess(found->start, kept->runs[i].start);
        cost = (uint64_t)rn_excess(cost, rn_excess(kept->runs[i].returned, before));
    }
    return cost;
}

bool rn_booking_prepare(rn_booking *self)
{
    if (!book_of(self)) {
        if (!rn_blob_secure(&self->place, WORDS(book)))
            return false;
        *book_of(self) = (book){.era = (uint64_t)self->place.now_us};
        rn_blob_keep_until(&self->place, self->place.now_us + 1);
    }
    rn_blob_place place;
    open_reservation(self, &place);
    bool has_room = rn_blob_secure(&place, WORDS(rn_reservation));
    if (has_room) {
        memset(place.words, 0, sizeof(rn_reservation));
        rn_blob_keep_until(&place, expiry_of(self));
    }
    rn_blob_close(&place);
    return has_room;
}

void rn_booking_enter(rn_booking *self, const rn_receipt *receipt)
{
    if (!receipt) {
        keep_reservation(self, 0);
        return;
    }
    uint64_t start = add_to_total(self, receipt->cost);
    rn_reservation made = {receipt->at,   receipt->drained_at, receipt->cost,
                           receipt->cost, book_of(self)->era,  start};
    keep_book(self, expiry_of(self));
    rn_blob_place place;
    open_reservation(self, &place);
    if (place.count == WORDS(made)) {
        memcpy(place.words, &made, sizeof made);
        rn_blob_keep_until(&place, expiry_of(self));
    }
    rn_blob_close(&place);
}

void rn_booking_note_charge(rn_booking *self, uint64_t cost)
{
    if (!book_of(self) || !self->is_of_bucket || !cost)
        return;
    uint64_t start = add_to_total(self, cost);
    add_run(self, (run){start, start + cost, 0});
    keep_book(self, 0);
}

bool rn_booking_find(rn_booking *self, rn_reservation *found)
{
    rn_blob_place place;
    open_reservation(self, &place);
    bool is_there = place.count == WORDS(*found);
    if (is_there)
        memcpy(found, place.words, sizeof *found);
    rn_blob_close(&place);
    return is_there;
}

void rn_booking_mark(rn_booking *self)
{
    rn_blob_place place;
    open_reservation(self, &place);
    if (rn_blob_set_count(&place, 1)) {
        place.words[0] = 0;
        rn_blob_keep_until(&place, expiry_of(self));
    }
    rn_blob_close(&place);
}

bool rn_booking_is_marked(rn_booking *self)
{
    rn_blob_place place;
    open_reservation(self, &place);
    rn_blob_close(&place);
    return place.count == 1;
}

void rn_booking_renew(rn_booking *self)
{
    keep_reservation(self, expiry_of(self));
    self->terms->has_changed = true;
    if (book_of(self))
        keep_book(self, expiry_of(self));
}

rn_settlement rn_booking_spend(rn_booking *self, const rn_reservation *found, uint64_t cost)
{
    keep_reservation(self, 0);
    self->terms->has_changed = true;
    rn_settlement settlement = {
        {(uint64_t)rn_excess(found->estimate, cost), found->charged_at, found->drained_at},
        .is_void = !book_of(self) || book_of(self)->era != found->era};
    if (settlement.is_void || !self->is_of_bucket || !found->charged)
        return settlement;
    settlement.kept = cost_after(self, found);
    add_run(self, (run){found->start, found->start + found->charged,
                        MIN(settlement.receipt.cost, found->charged)});
    keep_book(self, 0);
    return settlement;
}
