/* Concurrency: the slots that checks hold, in the order in which they expire. */
#include "core/algorithm/algorithm.h"

#include <string.h>

#define FIRST_CAPACITY 2

typedef struct hold {
    int64_t expiry;
    uint64_t cost;
    rn_hold_id id;
} hold;

typedef struct rn_holds {
    size_t capacity;
    size_t first, end;
    hold items[];
} holds;

/* The holds that have not expired: a range of the stored ones, and their sum. */
typedef struct view {
    hold *items;
    size_t first, end;
    uint64_t used;
} view;

static view open_view(holds *stored, uint64_t used, int64_t now)
{
    if (!stored)
        return (view){0};
    view live = {stored->items, stored->first, stored->end, used};
    while (live.first < live.end && live.items[live.first].expiry <= now)
        live.used -= live.items[live.first++].cost;
    return live;
}

static int64_t time_freeing(const view *live, uint64_t units)
{
    size_t index = live->first;
    for (uint64_t freed = 0; index < live->end; index++) {
        freed += live->items[index].cost;
        if (freed >= units)
            return live->items[index].expiry;
    }
    return INT64_MAX;
}

/* A new hold goes last, unless a reload has shortened `hold_for`. */
static void take(view *live, hold taken)
{
    size_t index = live->end++;
    for (; index > live->first && live->items[index - 1].expiry > taken.expiry; index--)
        live->items[index] = live->items[index - 1];
    live->items[index] = taken;
    live->used += taken.cost;
}

static bool release(view *live, const rn_hold_id *id)
{
    for (size_t index = live->first; index < live->end; index++) {
        const rn_hold_id *held = &live->items[index].id;
        if ((held->words[0] ^ id->words[0]) | (held->words[1] ^ id->words[1]))
            continue;
        live->used -= live->items[index].cost;
        hold *first = &live->items[live->first++];
        memmove(first + 1, first, (size_t)(&live->items[index] - first) * sizeof(hold));
        return true;
    }
    return false;
}

static void decide(const rn_limit *limit, rn_state *state, const rn_ask *ask, rn_outcome *outcome)
{
    holds *stored = state->concurrency.holds;
    view live = open_view(stored, state->concurrency.used, ask->now);

    if (rn_begin(limit, ask, outcome) && live.used + ask->cost > limit->count)
        outcome->retry_after = time_freeing(&live, live.used + ask->cost - limit->count) - ask->now;

    bool takes = stored && rn_charges(ask, outcome) && ask->cost > 0;
    if (takes)
        take(&live, (hold){ask->now + limit->hold_for, ask->cost, *ask->hold});
    if (takes || (stored && ask->op == RATION_RELEASE && release(&live, ask->hold))) {
        state->at = ask->now;
        state->concurrency.used = live.used;
        stored->first = live.first;
        stored->end = live.end;
    }
    outcome->reset_after = live.first < live.end ? live.items[live.end - 1].expiry - ask->now : 0;
    /* A denial has its own wait. Above the limit, the exact time would take a walk through any
     * number of holds. */
    outcome->frees_after = live.used && live.used <= limit->count && !outcome->retry_after
                               ? live.items[live.first].expiry - ask->now
                               : outcome->reset_after;
    rn_finish(limit, live.used, 1, outcome);
}

static void undo(const rn_limit *limit, rn_state *state, const rn_ask *ask,
                 const rn_receipt *receipt)
{
    (void)receipt;
    rn_outcome outcome;
    decide(limit, state, &(rn_ask){.op = RATION_RELEASE, .now = ask->now, .hold = ask->hold},
           &outcome);
}

static int64_t drained_at(const rn_state *state)
{
    const holds *stored = state->concurrency.holds;
    return stored && stored->first < stored->end ? stored->items[stored->end - 1].expiry
                                                 : state->at;
}

static uint64_t list(const rn_state *state, int64_t from, rn_entry_fn visit, void *context)
{
    view live = open_view(state->concurrency.holds, state->concurrency.used, state->at);
    size_t first = live.end;
    while (first > live.first && live.items[first - 1].expiry >= from)
        live.used -= live.items[--first].cost;
    for (size_t index = first; index < live.end; index++) {
        const hold *held = &live.items[index];
        visit(context, &(rn_entry){held->expiry, held->cost, &held->id});
    }
    return live.used;
}

static size_t holds_bytes(size_t capacity)
{
    return sizeof(holds) + capacity * sizeof(hold);
}

static void discard(rn_state *state, rn_account *account)
{
    holds *stored = state->concurrency.holds;
    if (stored)
        rn_return_bytes(account, stored, holds_bytes(stored->capacity));
}

static bool grow(rn_state *state, rn_account *account)
{
    const holds *stored = state->concurrency.holds;
    size_t capacity = stored ? 2 * stored->capacity : FIRST_CAPACITY;
    holds *grown = rn_take_bytes(account, holds_bytes(capacity));
    if (!grown)
        return false;
    *grown = (holds){0};
    if (stored)
        memcpy(grown, stored, holds_bytes(stored->end));
    grown->capacity = capacity;
    discard(state, account);
    state->concurrency.holds = grown;
    return true;
}

static void move_to_front(holds *stored, size_t first)
{
    stored->first = 0;
    stored->end -= first;
    memmove(stored->items, &stored->items[first], stored->end * sizeof(hold));
}

/* Frees the place after the last hold. Holds creep towards the end of their array, and move back
 * to its front when they get there; growing when over half are live keeps that rare. */
static bool reserve(const rn_limit *limit, rn_state *state, int64_t now, rn_account *account)
{
    (void)limit;
    holds *stored = state->concurrency.holds;
    if (!stored)
        return grow(state, account);
    if (stored->end < stored->capacity)
        return true;

    view live = open_view(stored, state->concurrency.used, now);
    if (live.end - live.first > stored->capacity / 2 && grow(state, account))
        return true;
    move_to_front(stored, live.first);
    state->concurrency.used = live.used;
    return stored->end < stored->capacity;
}

static void trim(rn_state *state, rn_account *account)
{
    holds *stored = state->concurrency.holds;
    size_t capacity =
        stored ? rn_trimmed_capacity(stored->capacity, stored->end - stored->first) : 0;
    if (!stored || capacity == stored->capacity)
        return;
    move_to_front(stored, stored->first);
    size_t size = holds_bytes(stored->capacity);
    stored->capacity = capacity;
    state->concurrency.holds = rn_shrink_bytes(account, stored, size, holds_bytes(capacity));
}

const rn_algorithm rn_concurrency = {
    RATION_CONCURRENCY,
    "concurrency",
    .holds_slots = true,
    .decide = decide,
    .undo = undo,
    .refill_after = rn_frees_after,
    .drained_at = drained_at,
    .reserve = reserve,
    .discard = discard,
    .trim = trim,
    .needs_reserve = true,
    .list = list,
};
