#include "store/redis/standby/key.h"

#include "core/algorithm/holds.h"

enum {
    BLOCKED = RN_EXHAUSTED + 1,
    FRUITLESS_US = 10000,
    LOOKS = 16,       /* segments that one call looks at for keys of each worth */
    ENOUGH_KEYS = 128 /* to make room for a few pages */
};

static const rn_limit widest = {.count = RN_MAX_USED, .burst = RN_MAX_USED};

static void drop_holds(rn_known_key *key, rn_account *account)
{
    if (!key->own_holds)
        return;
    rn_algorithm_of(key->algorithm)->discard(key->own_holds, account);
    rn_return_bytes(account, g_steal_pointer(&key->own_holds), sizeof(rn_state));
}

static void drop_ledger(rn_known_key *key, rn_account *account)
{
    rn_ledger_terms *ledger = g_steal_pointer(&key->ledger);
    if (ledger)
        rn_return_bytes(account, ledger, sizeof *ledger + ledger->label.size);
}

/* A state's `at` is the time until which its key is worth keeping. */
static int64_t drained_at(const rn_state *state)
{
    return state->at;
}

static void discard(rn_state *state, rn_account *account)
{
    drop_holds(state->pointer, account);
    drop_ledger(state->pointer, account);
    rn_return_bytes(account, state->pointer, sizeof(rn_known_key));
}

bool rn_known_keys_init(rn_known_keys *keys, rn_memory *memory)
{
    static const rn_algorithm remembering = {.drained_at = drained_at, .discard = discard};
    *keys = (rn_known_keys){memory, .table = rn_memory_add_table(memory, &remembering)};
    if (!keys->table)
        return false;
    keys->table->account.gives_way = true;
    memory->ways[RN_LAST_WAY] = (rn_way){rn_known_keys_make_way, keys};
    return true;
}

void rn_known_keys_destroy(rn_known_keys *keys)
{
    keys->memory->ways[RN_LAST_WAY].make = NULL;
    rn_memory_remove_table(keys->table);
}

uint64_t rn_known_key_hash(const rn_known_keys *keys, const rn_script_claim *claim)
{
    uint64_t words[2];
    memcpy(words, claim->digest.bytes, sizeof words);
    words[0] ^= claim->rule_id;
    return rn_memory_fingerprint(keys->memory, words, sizeof words);
}

static unsigned worth_of(const rn_state *state, int64_t now_us)
{
    const rn_known_key *key = state->pointer;
    if (state->at == INT64_MAX)
        return BLOCKED + 1;
    if (MAX(key->block_ends_us, key->block.pause_end) > now_us)
        return BLOCKED;
    if (key->block.forgiven_at > now_us)
        return RN_EXHAUSTED - 1;
    return key->use.units ? (unsigned)((rn_wide)key->fullness * rn_amount_at(key->use, now_us) /
                                       key->use.units)
                          : 0;
}

/* Drops the least worthy quarter of a locked segment, but none above `most`. Returns how many. */
static size_t thin_out(rn_table *table, rn_segment *segment, unsigned most, int64_t now_us)
{
    size_t counts[BLOCKED + 2] = {0};
    for (size_t index = 0; index < rn_segment_capacity(segment); index++) {
        const rn_cell *cell = rn_segment_cell(segment, index);
        if (cell->fingerprint)
            counts[worth_of(&cell->state, now_us)]++;
    }
    size_t at_bound = segment->count / 4 + 1;
    unsigned bound = 0;
    for (; bound < most && counts[bound] < at_bound; bound++)
        at_bound -= counts[bound];
    for (size_t index = 0; index < rn_segment_capacity(segment); index++) {
        rn_cell *cell = rn_segment_cell(segment, index);
        unsigned worth = cell->fingerprint ? worth_of(&cell->state, now_us) : BLOCKED + 1;
        if (worth > bound || (worth == bound && at_bound == 0))
            continue;
        at_bound -= worth == bound;
        cell->state.at = segment->earliest_drain = 0;
    }
    size_t before = segment->count;
    rn_segment_sweep(segment, table->algorithm, &table->account, now_us);
    return before - segment->count;
}

static size_t drop_up_to(rn_known_keys *keys, unsigned most, int64_t now_us)
{
    size_t dropped = 0;
    for (unsigned looks = 0; looks < LOOKS && dropped < ENOUGH_KEYS; looks++) {
        rn_segment *segment = rn_table_segment(keys->table, keys->drop_from);
        if (!rn_try_lock(&segment->lock)) {
            keys->drop_from += (UINT64_MAX >> RN_RELAXED(segment->depth)) + 1;
            continue;
        }
        keys->drop_from = rn_segment_end(segment);
        dropped += thin_out(keys->table, segment, most, now_us);
        rn_unlock(&segment->lock);
    }
    return dropped;
}

bool rn_known_keys_make_way(void *keys, int64_t now_us)
{
    return drop_up_to(keys, RN_EXHAUSTED - 1, now_us) || drop_up_to(keys, RN_EXHAUSTED, now_us) ||
           drop_up_to(keys, BLOCKED, now_us);
}

bool rn_known_keys_thin(rn_known_keys *keys, int64_t now_us)
{
    if (now_us < keys->fruitless_until_us)
        return false;
    bool has_dropped = rn_make_way(&keys->memory->ways[RN_FIRST_WAY], now_us) ||
                       drop_up_to(keys, RN_EXHAUSTED - 1, now_us);
    keys->fruitless_until_us = has_dropped ? 0 : now_us + FRUITLESS_US;
    return has_dropped;
}

void *rn_known_keys_take(rn_known_keys *keys, size_t size, int64_t now_us)
{
    void *taken = rn_take_bytes(&keys->table->account, size);
    if (!taken && rn_known_keys_thin(keys, now_us))
        taken = rn_take_bytes(&keys->table->account, size);
    return taken;
}

rn_known_key *rn_known_key_lock(rn_known_keys *keys, uint64_t hash, rn_segment **segment)
{
    *segment = rn_table_lock(keys->table, hash);
    const rn_state *state = rn_segment_find(*segment, hash);
    if (!state)
        rn_unlock(&(*segment)->lock);
    return state ? state->pointer : NULL;
}

static bool lock_room(rn_known_keys *keys, uint64_t hash, int64_t now_us, rn_segment **segment)
{
    *segment = rn_table_lock(keys->table, hash);
    if (rn_table_make_room(keys->table, segment, hash, now_us))
        return true;
    if (now_us >= keys->fruitless_until_us)
        thin_out(keys->table, *segment, RN_EXHAUSTED - 1, now_us);
    if (rn_table_make_room(keys->table, segment, hash, now_us))
        return true;
    rn_unlock(&(*segment)->lock);
    return false;
}

rn_known_key *rn_known_key_lock_or_add(rn_known_keys *keys, const rn_script_claim *claim,
                                       int64_t now_us, rn_segment **segment)
{
    rn_known_key *key = rn_known_key_lock(keys, claim->hash, segment);
    if (key)
        return key;
    /* A block that Redis tells of is worth the place of a key that is only exhausted. */
    bool is_blocked = !claim->failed && (claim->told.blocked_for || claim->told.block.pause_end);
    if (!(key = rn_known_keys_take(keys, sizeof *key, now_us)) && is_blocked &&
        drop_up_to(keys, RN_EXHAUSTED, now_us))
        key = rn_known_keys_take(keys, sizeof *key, now_us);
    if (!key)
        return NULL;
    if (!lock_room(keys, claim->hash, now_us, segment) &&
        !((rn_known_keys_thin(keys, now_us) ||
           (is_blocked && drop_up_to(keys, RN_EXHAUSTED, now_us))) &&
          lock_room(keys, claim->hash, now_us, segment))) {
        rn_return_bytes(&keys->table->account, key, sizeof *key);
        return NULL;
    }
    *key =
        (rn_known_key){claim->hash, claim->rule_id, claim->digest, .algorithm = claim->algorithm};
    rn_segment_insert(*segment, claim->hash, &(rn_state){.pointer = key});
    return key;
}

static void note_change(rn_state *state, rn_segment *segment)
{
    const rn_known_key *key = state->pointer;
    state->at = key->arrears ? INT64_MAX : MAX(key->use.until_us, rn_known_key_closed_until(key));
    segment->earliest_drain = MIN(segment->earliest_drain, state->at);
}

void rn_known_key_unlock(rn_known_key *key, rn_segment *segment)
{
    note_change(rn_segment_find(segment, key->hash), segment);
    rn_unlock(&segment->lock);
}

uint64_t rn_known_keys_walk(rn_known_keys *keys, uint64_t from,
                            void (*visit)(void *context, rn_known_key *key), void *context)
{
    rn_segment *segment = rn_table_lock(keys->table, from);
    for (size_t index = 0; index < rn_segment_capacity(segment); index++) {
        rn_cell *cell = rn_segment_cell(segment, index);
        if (!cell->fingerprint)
            continue;
        visit(context, cell->state.pointer);
        note_change(&cell->state, segment);
    }
    uint64_t next = rn_segment_end(segment);
    rn_unlock(&segment->lock);
    return next;
}

void rn_known_key_note_ledger(rn_known_keys *keys, rn_known_key *key, const rn_ledger_terms *terms,
                              rn_window window, int64_t now_us)
{
    ration_text label = terms->label;
    if (key->ledger && (!label.data || (key->ledger->label.size != label.size && key->arrears)))
        label = key->ledger->label; /* a ticket brings none; a write on its way may point to it */
    else if (key->ledger && key->ledger->label.size != label.size)
        drop_ledger(key, &keys->table->account);
    if (!key->ledger &&
        !(key->ledger = rn_known_keys_take(keys, sizeof *terms + label.size, now_us)))
        return;
    *key->ledger = *terms;
    if (label.data)
        key->ledger->label =
            (ration_text){memmove(key->ledger + 1, label.data, label.size), label.size};
    key->ledger->window = window;
}

void rn_known_key_add_hold(rn_known_keys *keys, rn_known_key *key, const rn_entry *hold,
                           int64_t now_us)
{
    const rn_algorithm *algorithm = rn_algorithm_of(key->algorithm);
    if (!key->own_holds && (key->own_holds = rn_known_keys_take(keys, sizeof(rn_state), now_us)))
        *key->own_holds = (rn_state){0};
    rn_known_key_free_hold(key, hold->hold, now_us);
    rn_limit limit = {.hold_for = hold->expiry - now_us};
    rn_outcome outcome;
    if (key->own_holds && algorithm->reserve(&limit, key->own_holds, now_us, &keys->table->account))
        algorithm->decide(
            &limit, key->own_holds,
            &(rn_ask){RATION_CHARGE, .now = now_us, .cost = hold->cost, .hold = hold->hold},
            &outcome);
}

uint64_t rn_known_key_held(const rn_known_key *key, const rn_hold_id *hold, int64_t now_us)
{
    if (!key->own_holds)
        return 0;
    rn_live_holds live = rn_holds_open(key->own_holds, now_us);
    const rn_hold *found = rn_holds_find(&live, hold);
    return found ? found->cost : 0;
}

uint64_t rn_known_key_free_hold(rn_known_key *key, const rn_hold_id *hold, int64_t now_us)
{
    uint64_t held = rn_known_key_held(key, hold, now_us);
    if (held)
        rn_algorithm_of(key->algorithm)
            ->decide(&widest, key->own_holds,
                     &(rn_ask){RATION_RELEASE, .now = now_us, .hold = hold}, &(rn_outcome){0});
    return held;
}

void rn_known_key_drop_holds(rn_known_keys *keys, rn_known_key *key)
{
    drop_holds(key, &keys->table->account);
}
