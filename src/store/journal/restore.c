#include "store/journal/restore.h"

#include "store/blob.h"

#define LATEST_US (INT64_MAX / 4) /* beyond any clock, and far from overflow */
#define AMPLE_BYTES ((size_t)1 << 30)

typedef struct words {
    const char *next;
    size_t count;
} words;

static uint64_t take(words *from)
{
    uint64_t word;
    memcpy(&word, from->next, sizeof word);
    from->next += sizeof word;
    from->count--;
    return GUINT64_FROM_LE(word);
}

/* False once the cap is so far above the use that it is the system which has no memory. */
static bool raise_cap(rn_table *table)
{
    rn_pool *pool = table->account.pool;
    if (pool->cap_bytes / 4 > pool->used_bytes + AMPLE_BYTES)
        return false;
    pool->cap_bytes += pool->cap_bytes / 16;
    return true;
}

static rn_state *find_or_add(rn_table *table, rn_segment **segment, uint64_t fingerprint,
                             int64_t now_us)
{
    rn_state *state = rn_segment_find(*segment, fingerprint);
    if (state)
        return state;
    while (!rn_table_make_room(table, segment, fingerprint, now_us)) {
        if (!raise_cap(table))
            return NULL;
    }
    return rn_segment_insert(*segment, fingerprint, &(rn_state){0});
}

/* Logs and slots are rebuilt by the algorithm's own operations, so their shape stays its secret. */
static rn_outcome run(const rn_table *table, rn_state *state, const rn_limit *limit, rn_ask ask)
{
    rn_outcome outcome;
    ask.now = state->at;
    table->algorithm->decide(limit, state, &ask, &outcome);
    return outcome;
}

static ration_status add_entries(rn_table *table, rn_state *state, words *body)
{
    bool has_holds = table->algorithm->names_entries;
    if (body->count % (has_holds ? 4 : 2))
        return RATION_ERROR_STORE;
    while (body->count) {
        uint64_t expiry = take(body);
        uint64_t cost = take(body);
        rn_hold_id hold = {{0}};
        for (size_t i = 0; has_holds && i < G_N_ELEMENTS(hold.words); i++)
            hold.words[i] = take(body);
        if (expiry > LATEST_US || cost > RN_MAX_USED)
            return RATION_ERROR_STORE;
        int64_t life_us = (int64_t)expiry - state->at;
        if (life_us <= 0)
            continue;
        rn_limit limit = {.period = life_us, .hold_for = life_us};
        while (!table->algorithm->reserve(&limit, state, state->at, &table->account)) {
            if (!raise_cap(table))
                return RATION_ERROR_MEMORY;
        }
        run(table, state, &limit, (rn_ask){.op = RATION_CHARGE, .cost = cost, .hold = &hold});
    }
    return RATION_OK;
}

static ration_status read_blob(rn_table *table, rn_state *state, words *body)
{
    uint64_t until = body->count ? take(body) : UINT64_MAX;
    if (until > LATEST_US)
        return RATION_ERROR_STORE;
    state->blob.until = (int64_t)until;
    while (body->count && !rn_blob_resize(state, body->count, &table->account)) {
        if (!raise_cap(table))
            return RATION_ERROR_MEMORY;
    }
    for (size_t i = 0; body->count; i++)
        state->blob.held->words[i] = take(body);
    return RATION_OK;
}

static ration_status replace_key(rn_table *table, rn_state *state, int64_t at, words *body)
{
    if (table->algorithm->discard)
        table->algorithm->discard(state, &table->account);
    *state = (rn_state){.at = at};
    if (table->algorithm->is_blob)
        return read_blob(table, state, body);
    if (table->algorithm->list)
        return add_entries(table, state, body);
    const rn_layout *layout = &table->algorithm->saved;
    if (body->count != layout->count)
        return RATION_ERROR_STORE;
    for (size_t i = 0; i < layout->count; i++) {
        uint64_t word = take(body);
        memcpy((char *)state + layout->offsets[i], &word, sizeof word);
    }
    return RATION_OK;
}

static ration_status replace_log_end(rn_table *table, rn_state *state, words *body)
{
    static const rn_limit widest = {.count = RN_MAX_USED, .burst = RN_MAX_USED};
    if (!table->algorithm->list || table->algorithm->names_entries || body->count == 0)
        return RATION_ERROR_STORE;
    uint64_t kept = take(body);
    uint64_t used = RN_MAX_USED - run(table, state, &widest, (rn_ask){.op = RATION_PEEK}).remaining;
    run(table, state, &widest,
        (rn_ask){.op = RATION_REFUND, .cost = (uint64_t)rn_excess(used, kept)});
    return add_entries(table, state, body);
}

static ration_status replace_hold(rn_table *table, rn_state *state, words *body)
{
    if (!table->algorithm->names_entries || body->count != 4)
        return RATION_ERROR_STORE;
    words id = {body->next + 2 * sizeof(uint64_t), 2};
    rn_hold_id hold;
    hold.words[0] = take(&id);
    hold.words[1] = take(&id);
    run(table, state, &(rn_limit){0}, (rn_ask){.op = RATION_RELEASE, .hold = &hold});
    return add_entries(table, state, body);
}

static ration_status replace_block(rn_table *table, rn_state *state, int64_t at, words *body)
{
    *state = (rn_state){.at = at};
    if (body->count != 4)
        return body->count ? RATION_ERROR_STORE : RATION_OK;
    uint64_t forgiven_at = take(body), pause_end = take(body), refill = take(body);
    uint64_t count = take(body);
    if (forgiven_at > LATEST_US || pause_end > LATEST_US || refill > RATION_MAX_WAIT / 1000 ||
        count > RN_MOST_BLOCKS_COUNTED)
        return RATION_ERROR_STORE;
    state->block = (rn_block){(int64_t)forgiven_at, .count = count & RN_MOST_BLOCKS_COUNTED};
    rn_block_add_pause(&state->block, (rn_pause){(int64_t)pause_end, (int64_t)refill});
    rn_table_note_pause(table, rn_pause_of(&state->block));
    return RATION_OK;
}

static ration_status apply(rn_table *table, rn_state *state, unsigned kind, words *body)
{
    uint64_t at = take(body);
    if (at > LATEST_US)
        return RATION_ERROR_STORE;
    if (kind == RN_RECORD_KEY)
        return replace_key(table, state, (int64_t)at, body);
    if (kind == RN_RECORD_BLOCK)
        return replace_block(table, state, (int64_t)at, body);
    state->at = RN_MAX(state->at, (int64_t)at);
    if (kind == RN_RECORD_LOG_END)
        return replace_log_end(table, state, body);
    return kind == RN_RECORD_HOLD ? replace_hold(table, state, body) : RATION_ERROR_STORE;
}

static ration_status restore_next(rn_table *table, words *rest, int64_t written_us)
{
    if (rest->count < 3)
        return RATION_ERROR_STORE;
    uint64_t fingerprint = take(rest);
    uint64_t head = take(rest);
    unsigned kind = head % (1U << RN_KIND_BITS);
    words body = {rest->next, head >> RN_KIND_BITS};
    if (body.count == 0 || body.count > rest->count ||
        fingerprint != rn_as_fingerprint(fingerprint))
        return RATION_ERROR_STORE;
    *rest = (words){body.next + body.count * sizeof(uint64_t), rest->count - body.count};

    fingerprint |= kind == RN_RECORD_BLOCK ? RN_BLOCK_BIT : 0;
    rn_segment *segment = rn_table_lock(table, fingerprint);
    rn_state *state = find_or_add(table, &segment, fingerprint, written_us);
    ration_status status = state ? apply(table, state, kind, &body) : RATION_ERROR_MEMORY;
    if (status == RATION_OK) {
        int64_t drained_at = rn_drained_at(table->algorithm, fingerprint, state);
        segment->earliest_drain = RN_MIN(segment->earliest_drain, drained_at);
    }
    rn_unlock(&segment->lock);
    return status;
}

ration_status rn_restore(rn_table *table, const void *records, size_t size, int64_t written_us)
{
    words rest = {records, size / sizeof(uint64_t)};
    bool is_sound = size % sizeof(uint64_t) == 0 && written_us >= 0 && written_us <= LATEST_US;
    ration_status status = is_sound ? RATION_OK : RATION_ERROR_STORE;
    while (status == RATION_OK && rest.count)
        status = restore_next(table, &rest, written_us);
    return status;
}
