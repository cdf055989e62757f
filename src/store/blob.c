#include "store/blob.h"

#include <glib.h>
#include <string.h>

static size_t size_of(size_t count)
{
    return sizeof(rn_blob) + count * sizeof(uint64_t);
}

static int64_t drained_at(const rn_state *state)
{
    return state->blob.until;
}

static void discard(rn_state *state, rn_account *account)
{
    rn_blob *held = g_steal_pointer(&state->blob.held);
    if (held)
        rn_return_bytes(account, held, size_of(held->room));
}

#define BLOBS .is_blob = true, .drained_at = drained_at, .discard = discard

const rn_algorithm rn_ledgers = {.name = "history", BLOBS, .blob_times = 2};
const rn_algorithm rn_memos = {.name = "idempotency", BLOBS};
const rn_algorithm rn_books = {.name = "books", BLOBS};
const rn_algorithm rn_reservations = {.name = "reservations", BLOBS, .blob_times = 2};
const rn_algorithm rn_shares = {.name = "shares", BLOBS, .blob_times = 2};
const rn_algorithm rn_tenants = {.name = "tenants", BLOBS, .blob_times = 2};
const rn_algorithm rn_standby_copies = {.name = "standby", BLOBS};

const rn_algorithm *rn_kind_named(const char *name)
{
    static const rn_algorithm *const kinds[] = {&rn_ledgers,      &rn_memos,         &rn_books,
                                                &rn_reservations, &rn_shares,        &rn_tenants,
                                                &rn_tenant_slots, &rn_standby_copies};
    for (size_t i = 0; i < RN_ALGORITHM_COUNT + G_N_ELEMENTS(kinds); i++) {
        const rn_algorithm *kind =
            i < RN_ALGORITHM_COUNT ? rn_algorithms[i] : kinds[i - RN_ALGORITHM_COUNT];
        if (g_strcmp0(kind->name, name) == 0)
            return kind;
    }
    return NULL;
}

bool rn_blob_resize(rn_state *state, size_t count, rn_account *account)
{
    rn_blob *held = state->blob.held;
    if (!held || held->room < count) {
        rn_blob *larger = count <= UINT32_MAX ? rn_take_bytes(account, size_of(count)) : NULL;
        if (!larger)
            return false;
        larger->room = (uint32_t)count;
        if (held)
            memcpy(larger->words, held->words, held->count * sizeof(uint64_t));
        discard(state, account);
        state->blob.held = larger;
    }
    state->blob.held->count = (uint32_t)count;
    return true;
}

void rn_blob_find_again(rn_blob_place *place)
{
    place->state = rn_segment_find(place->segment, place->fingerprint);
    rn_blob *held = place->state ? place->state->blob.held : NULL;
    place->words = held ? held->words : NULL;
    place->count = held && place->state->blob.until > place->now_us ? held->count : 0;
}

void rn_blob_open(rn_blob_place *place, rn_table *table, uint64_t fingerprint, int64_t now_us)
{
    *place =
        (rn_blob_place){table, fingerprint, now_us, .segment = rn_table_lock(table, fingerprint)};
    rn_blob_find_again(place);
}

bool rn_blob_set_count(rn_blob_place *place, size_t count)
{
    rn_table *table = place->table;
    if (!place->state) {
        if (!rn_table_make_room(table, &place->segment, place->fingerprint, place->now_us))
            return false;
        place->state = rn_segment_insert(place->segment, place->fingerprint, &(rn_state){0});
    }
    if (!rn_blob_resize(place->state, count, &table->account)) {
        rn_segment_note_drain(place->segment, place->now_us, 0);
        return false;
    }
    place->words = place->state->blob.held->words;
    place->count = count;
    return true;
}

bool rn_blob_secure(rn_blob_place *place, size_t count)
{
    rn_table *table = place->table;
    for (bool has_swept = false; !rn_blob_set_count(place, count); has_swept = true) {
        if (!has_swept) {
            rn_segment_sweep(place->segment, table->algorithm, &table->account, place->now_us);
            rn_memory_reclaim(table->memory, place->now_us);
        }
        rn_blob_find_again(place);
        if (has_swept && !rn_memory_make_way(table->memory, place->now_us))
            return false;
    }
    return true;
}

void rn_blob_keep_until(rn_blob_place *place, int64_t until_us)
{
    rn_state *state = place->state;
    if (!state)
        return;
    if (until_us < state->blob.until && RN_RELAXED(place->table->is_saved))
        place->segment->changes.frees = true;
    state->at = RN_MAX(state->at, place->now_us);
    state->blob.until = until_us;
    if (until_us <= place->now_us) {
        discard(state, &place->table->account);
        place->count = 0;
    }
    rn_table_note_change(place->table, place->segment, state->at);
    rn_segment_note_drain(place->segment, place->now_us, RN_MAX(until_us - place->now_us, 0));
}

uint64_t rn_blobs_walk(rn_table *table, uint64_t from, int64_t now_us, rn_blob_visitor *visit,
                       void *context)
{
    rn_segment *segment = rn_table_lock(table, rn_as_fingerprint(from));
    for (size_t index = 0; index < rn_segment_capacity(segment); index++) {
        const rn_cell *cell = rn_segment_cell(segment, index);
        if (cell->fingerprint && cell->fingerprint >= from && cell->state.blob.until > now_us &&
            cell->state.blob.held)
            visit(context, cell->fingerprint, &cell->state);
    }
    uint64_t next = rn_segment_end(segment);
    rn_unlock(&segment->lock);
    return next;
}
