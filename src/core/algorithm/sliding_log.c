/* The sliding log: every charge of the last period, oldest first. An entry holds the running total
 * of the costs before it, so use is a subtraction and each question is a binary search. Totals may
 * wrap around; only their differences are read. */
#include "core/algorithm/algorithm.h"

#include <string.h>

#define FIRST_RING_ENTRIES 4

typedef struct entry {
    int64_t expiry;
    uint64_t total_before;
} entry;

typedef struct rn_log_ring {
    size_t capacity; /* a power of two */
    size_t head;
    size_t count;
    entry entries[];
} ring;

/* The live entries. Most keys have only one, which lies in the state and needs no ring. */
typedef struct view {
    entry *entries;
    size_t capacity, head, count;
    uint64_t total_before; /* the oldest entry's */
    uint64_t used;
    entry only;
} view;

static entry *nth(const view *log, size_t index)
{
    return &log->entries[(log->head + index) & (log->capacity - 1)];
}

static size_t count_expired(const view *log, int64_t now)
{
    if (log->count == 0 || nth(log, 0)->expiry > now)
        return 0;
    size_t low = 1;
    size_t high = log->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (nth(log, middle)->expiry <= now)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* How many of the oldest entries it takes to add up to `units`. */
static size_t count_covering(const view *log, uint64_t units)
{
    size_t low = 0;
    size_t high = log->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (nth(log, middle)->total_before - log->total_before < units)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void open_view(view *log, const rn_state *state, int64_t now)
{
    ring *stored = state->log.ring;
    log->only = (entry){.expiry = state->log.only_expiry};
    log->entries = stored ? stored->entries : &log->only;
    log->capacity = stored ? stored->capacity : 1;
    log->head = stored ? stored->head : 0;
    log->count = stored ? stored->count : state->log.total != 0;

    size_t expired = count_expired(log, now);
    log->head += expired;
    log->count -= expired;
    log->total_before = log->count ? nth(log, 0)->total_before : 0;
    log->used = log->count ? state->log.total - log->total_before : 0;
}

static void store_view(const view *log, rn_state *state)
{
    state->log.total = log->total_before + log->used;
    state->log.only_expiry = log->only.expiry;
    if (state->log.ring) {
        state->log.ring->head = log->head;
        state->log.ring->count = log->count;
    }
}

static bool needs_entry(const view *log, int64_t expiry)
{
    return log->count == 0 || nth(log, log->count - 1)->expiry != expiry;
}

/* A ring that could not grow joins the charge to its newest entry. Those units then expire late,
 * which may deny early but never admits too much. */
static void append(view *log, int64_t expiry)
{
    if (needs_entry(log, expiry) && log->count < log->capacity)
        nth(log, log->count++)->total_before = log->total_before + log->used;
    nth(log, log->count - 1)->expiry = expiry;
}

/* When a log that is not empty has more room: past any overdraft, one more unit must expire. */
static int64_t time_of_more_room(const view *log, uint64_t count)
{
    size_t must_expire = log->used > count ? count_covering(log, log->used - count + 1) : 1;
    return nth(log, must_expire - 1)->expiry;
}

static void decide(const rn_limit *limit, rn_state *state, const rn_ask *ask, rn_outcome *outcome)
{
    view log;
    open_view(&log, state, ask->now);

    if (rn_begin(limit, ask, outcome) && log.used + ask->cost > limit->count) {
        size_t must_expire = count_covering(&log, log.used + ask->cost - limit->count);
        outcome->retry_after = nth(&log, must_expire - 1)->expiry - ask->now;
    }

    uint64_t used = log.used;
    if (rn_adjust(ask, outcome, &used)) {
        if (used > log.used)
            append(&log, ask->now + limit->period);
        else if (used < log.used)
            log.count = count_covering(&log, used);
        log.used = used;
        store_view(&log, state);
        state->at = ask->now;
    }
    outcome->reset_after = log.count ? nth(&log, log.count - 1)->expiry - ask->now : 0;
    outcome->frees_after = log.count ? time_of_more_room(&log, limit->count) - ask->now : 0;
    rn_finish(limit, used, 1, outcome);
}

static uint64_t units_before(const view *log, size_t index)
{
    return index < log->count ? nth(log, index)->total_before - log->total_before : log->used;
}

/* The few entries that came since move down by what is taken. */
static void undo(const rn_limit *limit, rn_state *state, const rn_ask *ask,
                 const rn_receipt *receipt)
{
    view log;
    open_view(&log, state, ask->now);
    int64_t expiry = receipt->at + limit->period;
    size_t index = count_expired(&log, expiry - 1);
    if (index == log.count || nth(&log, index)->expiry != expiry)
        return;
    uint64_t size = units_before(&log, index + 1) - units_before(&log, index);
    uint64_t taken = RN_MIN(size, receipt->cost);
    size_t gap = taken == size;
    for (size_t later = index + 1; later < log.count; later++)
        *nth(&log, later - gap) =
            (entry){nth(&log, later)->expiry, nth(&log, later)->total_before - taken};
    log.count -= gap;
    log.used -= taken;
    store_view(&log, state);
    state->at = ask->now;
}

static int64_t drained_at(const rn_state *state)
{
    view log;
    open_view(&log, state, state->at);
    return log.count ? nth(&log, log.count - 1)->expiry : state->at;
}

static uint64_t list(const rn_state *state, int64_t from, rn_entry_fn visit, void *context)
{
    view log;
    open_view(&log, state, state->at);
    size_t first = count_expired(&log, from - 1);
    for (size_t index = first; index < log.count; index++) {
        uint64_t cost = units_before(&log, index + 1) - units_before(&log, index);
        visit(context, &(rn_entry){.expiry = nth(&log, index)->expiry, .cost = cost});
    }
    return units_before(&log, first);
}

static size_t ring_bytes(size_t capacity)
{
    return sizeof(ring) + capacity * sizeof(entry);
}

static void discard(rn_state *state, rn_account *account)
{
    if (state->log.ring)
        rn_return_bytes(account, state->log.ring, ring_bytes(state->log.ring->capacity));
}

static bool reserve(const rn_limit *limit, rn_state *state, int64_t now, rn_account *account)
{
    view log;
    open_view(&log, state, now);
    if (log.count < log.capacity || !needs_entry(&log, now + limit->period))
        return true;

    size_t capacity = RN_MAX(2 * log.capacity, FIRST_RING_ENTRIES);
    ring *grown = rn_take_bytes(account, ring_bytes(capacity));
    if (!grown)
        return false;
    *grown = (ring){.capacity = capacity, .count = log.count};
    for (size_t i = 0; i < log.count; i++)
        grown->entries[i] = *nth(&log, i);
    discard(state, account);
    state->log.ring = grown;
    return true;
}

static void trim(rn_state *state, rn_account *account)
{
    ring *stored = state->log.ring;
    size_t capacity = stored ? rn_trimmed_capacity(stored->capacity, stored->count) : 0;
    if (!stored || capacity == stored->capacity)
        return;
    size_t head = stored->head & (stored->capacity - 1);
    size_t before_end = RN_MIN(stored->count, stored->capacity - head);
    entry *entries = stored->entries;
    memmove(entries + before_end, entries, (stored->count - before_end) * sizeof(entry));
    memmove(entries, entries + head, before_end * sizeof(entry));
    size_t size = ring_bytes(stored->capacity);
    stored->head = 0;
    stored->capacity = capacity;
    state->log.ring = rn_shrink_bytes(account, stored, size, ring_bytes(capacity));
}

const rn_algorithm rn_sliding_log = {
    RATION_SLIDING_LOG,
    "sliding_log",
    .is_exact = true,
    .stores_ends = true,
    .decide = decide,
    .undo = undo,
    .refill_after = rn_frees_after,
    .drained_at = drained_at,
    .reserve = reserve,
    .discard = discard,
    .trim = trim,
    .list = list,
};
