/* Holds creep towards the end of their array, and a removal leaves a gap. When they get there they
 * close up at its front; growing when over half are live keeps that rare. A large array is followed
 * by a hash table: for each hash the first of a chain, and for each hold the next. */
#include "core/algorithm/holds.h"

#include <string.h>

enum {
    FIRST_CAPACITY = 2,
    MOST_SEARCHED = 32
};

typedef struct rn_holds {
    size_t capacity; /* a power of two */
    size_t first, end;
    rn_hold items[];
} holds;

static bool has_chains(size_t capacity)
{
    return capacity > MOST_SEARCHED;
}

static size_t holds_bytes(size_t capacity)
{
    return sizeof(holds) +
           capacity * (sizeof(rn_hold) + (has_chains(capacity) ? 2 * sizeof(uint32_t) : 0));
}

/* A link is a place in the array, counted from 1. */
static uint32_t *links_of(holds *stored)
{
    return (void *)(stored->items + stored->capacity);
}

static uint32_t *chain_of(holds *stored, const rn_hold_id *id)
{
    uint64_t hash = (id->words[0] ^ id->words[1] << 1) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    return links_of(stored) + stored->capacity + (hash & (stored->capacity - 1));
}

static void link_hold(holds *stored, size_t index)
{
    if (!has_chains(stored->capacity) || !stored->items[index].cost)
        return;
    uint32_t *chain = chain_of(stored, &stored->items[index].id);
    links_of(stored)[index] = *chain;
    *chain = (uint32_t)index + 1;
}

static void unlink_hold(holds *stored, size_t index)
{
    if (!has_chains(stored->capacity) || !stored->items[index].cost)
        return;
    uint32_t *link = chain_of(stored, &stored->items[index].id);
    while (*link != index + 1)
        link = &links_of(stored)[*link - 1];
    *link = links_of(stored)[index];
}

/* Moves the holds of `from`, from the place `first` on, to the front of `to`, which may be the
 * same. */
static void close_up(holds *to, const holds *from, size_t first, size_t end)
{
    size_t count = 0;
    for (size_t index = first; index < end; index++) {
        if (from->items[index].cost)
            to->items[count++] = from->items[index];
    }
    to->first = 0;
    to->end = count;
    if (has_chains(to->capacity))
        memset(links_of(to) + to->capacity, 0, to->capacity * sizeof(uint32_t));
    for (size_t index = 0; index < count; index++)
        link_hold(to, index);
}

static size_t count_holds(const holds *stored, size_t first)
{
    size_t count = 0;
    for (size_t index = first; index < stored->end; index++)
        count += stored->items[index].cost > 0;
    return count;
}

rn_live_holds rn_holds_open(const rn_state *state, int64_t now)
{
    holds *stored = state->concurrency.holds;
    if (!stored)
        return (rn_live_holds){0};
    rn_live_holds live = {stored, stored->first, stored->end, state->concurrency.used};
    while (live.first < live.end &&
           (stored->items[live.first].expiry <= now || !stored->items[live.first].cost))
        live.used -= stored->items[live.first++].cost;
    return live;
}

static bool is_named(const rn_hold *held, const rn_hold_id *id)
{
    return !((held->id.words[0] ^ id->words[0]) | (held->id.words[1] ^ id->words[1])) && held->cost;
}

const rn_hold *rn_holds_find(const rn_live_holds *live, const rn_hold_id *id)
{
    holds *stored = live->stored;
    if (!stored || !id)
        return NULL;
    if (has_chains(stored->capacity)) {
        for (uint32_t link = *chain_of(stored, id); link; link = links_of(stored)[link - 1]) {
            if (link > live->first && is_named(&stored->items[link - 1], id))
                return &stored->items[link - 1];
        }
        return NULL;
    }
    for (size_t index = live->first; index < live->end; index++) {
        if (is_named(&stored->items[index], id))
            return &stored->items[index];
    }
    return NULL;
}

/* A new hold goes last, unless a reload has shortened `hold_for`. */
void rn_holds_add(rn_live_holds *live, rn_hold added)
{
    holds *stored = live->stored;
    if (live->end == stored->capacity) {
        close_up(stored, stored, live->first, live->end);
        live->first = 0;
        live->end = stored->end;
    }
    size_t index = live->end++;
    for (; index > live->first && stored->items[index - 1].expiry > added.expiry; index--) {
        unlink_hold(stored, index - 1);
        stored->items[index] = stored->items[index - 1];
        link_hold(stored, index);
    }
    stored->items[index] = added;
    link_hold(stored, index);
    live->used += added.cost;
}

void rn_holds_remove(rn_live_holds *live, const rn_hold *found)
{
    rn_hold *items = live->stored->items;
    size_t index = (size_t)(found - items);
    unlink_hold(live->stored, index);
    live->used -= items[index].cost;
    items[index].cost = 0;
    while (live->first < live->end && !items[live->end - 1].cost)
        live->end--;
    while (live->first < live->end && !items[live->first].cost)
        live->first++;
}

void rn_holds_store(const rn_live_holds *live, rn_state *state, int64_t now)
{
    state->at = now;
    state->concurrency.used = live->used;
    live->stored->first = live->first;
    live->stored->end = live->end;
}

void rn_holds_judge(const rn_live_holds *live, const rn_limit *limit, const rn_ask *ask,
                    rn_outcome *outcome)
{
    uint64_t excess = (uint64_t)rn_excess(live->used + ask->cost, limit->count);
    for (size_t index = live->first; excess && index < live->end; index++) {
        const rn_hold *held = &live->stored->items[index];
        excess -= RN_MIN(excess, held->cost);
        outcome->retry_after = held->expiry - ask->now;
    }
}

void rn_holds_finish(const rn_live_holds *live, const rn_limit *limit, int64_t now,
                     rn_outcome *outcome)
{
    outcome->reset_after =
        live->first < live->end ? live->stored->items[live->end - 1].expiry - now : 0;
    /* A denial has its own wait. Above the limit, the exact time would take a walk through any
     * number of holds. */
    outcome->frees_after =
        live->first < live->end && live->used <= limit->count && !outcome->retry_after
            ? live->stored->items[live->first].expiry - now
            : outcome->reset_after;
    rn_finish(limit, live->used, 1, outcome);
}

int64_t rn_holds_drained_at(const rn_state *state)
{
    const holds *stored = state->concurrency.holds;
    return stored && stored->first < stored->end ? stored->items[stored->end - 1].expiry
                                                 : state->at;
}

uint64_t rn_holds_list(const rn_state *state, int64_t from, rn_entry_fn visit, void *context)
{
    rn_live_holds live = rn_holds_open(state, state->at);
    size_t first = live.end;
    while (first > live.first && live.stored->items[first - 1].expiry >= from)
        live.used -= live.stored->items[--first].cost;
    for (size_t index = first; index < live.end; index++) {
        const rn_hold *held = &live.stored->items[index];
        if (held->cost)
            visit(context, &(rn_entry){held->expiry, held->cost, &held->id});
    }
    return live.used;
}

void rn_holds_discard(rn_state *state, rn_account *account)
{
    holds *stored = state->concurrency.holds;
    if (stored)
        rn_return_bytes(account, stored, holds_bytes(stored->capacity));
}

static bool grow(rn_state *state, rn_account *account)
{
    const holds *stored = state->concurrency.holds;
    size_t capacity = stored ? 2 * stored->capacity : FIRST_CAPACITY;
    holds *grown = capacity < UINT32_MAX ? rn_take_bytes(account, holds_bytes(capacity)) : NULL;
    if (!grown)
        return false;
    *grown = (holds){.capacity = capacity};
    if (stored)
        close_up(grown, stored, stored->first, stored->end);
    rn_holds_discard(state, account);
    state->concurrency.holds = grown;
    return true;
}

/* Frees the place after the last hold. */
bool rn_holds_reserve(const rn_limit *limit, rn_state *state, int64_t now, rn_account *account)
{
    (void)limit;
    holds *stored = state->concurrency.holds;
    if (!stored)
        return grow(state, account);
    if (stored->end < stored->capacity)
        return true;

    rn_live_holds live = rn_holds_open(state, now);
    if (count_holds(stored, live.first) > stored->capacity / 2 && grow(state, account))
        return true;
    close_up(stored, stored, live.first, live.end);
    state->concurrency.used = live.used;
    return stored->end < stored->capacity;
}

/* Each hold that is left has a unit of the use, so that bounds their number. */
void rn_holds_trim(rn_state *state, rn_account *account)
{
    holds *stored = state->concurrency.holds;
    if (!stored)
        return;
    size_t capacity = rn_trimmed_capacity(
        stored->capacity, RN_MIN(stored->end - stored->first, state->concurrency.used));
    if (capacity == stored->capacity)
        return;
    size_t size = holds_bytes(stored->capacity);
    stored->capacity = capacity;
    close_up(stored, stored, stored->first, stored->end);
    state->concurrency.holds = rn_shrink_bytes(account, stored, size, holds_bytes(capacity));
}
