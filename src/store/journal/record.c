#include "store/journal/record.h"

#include "store/blob.h"

static void put(GByteArray *out, uint64_t word)
{
    word = GUINT64_TO_LE(word);
    g_byte_array_append(out, (const guint8 *)&word, sizeof word);
}

static void put_at(GByteArray *out, size_t offset, uint64_t word)
{
    word = GUINT64_TO_LE(word);
    memcpy(out->data + offset, &word, sizeof word);
}

/* Returns the offset of the record's body, for `end`. */
static size_t begin(GByteArray *out, uint64_t fingerprint)
{
    uint64_t head[] = {GUINT64_TO_LE(fingerprint), 0};
    return g_byte_array_append(out, (const guint8 *)head, sizeof head)->len;
}

static void end(GByteArray *out, size_t body, rn_record_kind kind)
{
    uint64_t word_count = (out->len - body) / sizeof(uint64_t);
    put_at(out, body - sizeof(uint64_t), word_count << RN_KIND_BITS | kind);
}

static void put_entry(void *out, const rn_entry *entry)
{
    put(out, (uint64_t)entry->expiry);
    put(out, entry->cost);
    if (entry->hold) {
        put(out, entry->hold->words[0]);
        put(out, entry->hold->words[1]);
    }
}

static void put_list(const rn_algorithm *algorithm, const rn_state *state, GByteArray *out)
{
    put(out, (uint64_t)state->at);
    algorithm->list(state, 0, put_entry, out);
}

/* The whole record of a key whose state cannot grow. Most are such, so it is one append. */
static void put_plain_key(const rn_change *change, const rn_state *state, GByteArray *out)
{
    const rn_layout *layout = &change->table->algorithm->saved;
    uint64_t words[3 + G_N_ELEMENTS(layout->offsets)] = {
        change->fingerprint, (1 + layout->count) << RN_KIND_BITS | RN_RECORD_KEY,
        (uint64_t)state->at};
    for (size_t i = 0; i < layout->count; i++)
        memcpy(&words[3 + i], (const char *)state + layout->offsets[i], sizeof *words);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        words[i] = GUINT64_TO_LE(words[i]);
    g_byte_array_append(out, (const guint8 *)words, (guint)((3 + layout->count) * sizeof *words));
}

static void put_log_end(const rn_state *state, const rn_change *change, GByteArray *out)
{
    put(out, (uint64_t)state->at);
    size_t kept = out->len;
    put(out, 0);
    put_at(out, kept, change->table->algorithm->list(state, change->from_expiry, put_entry, out));
}

typedef struct search {
    const rn_hold_id *hold;
    rn_entry found;
} search;

static void match_hold(void *context, const rn_entry *entry)
{
    search *wanted = context;
    if (memcmp(entry->hold, wanted->hold, sizeof *entry->hold) == 0)
        wanted->found = *entry;
}

static void put_hold(const rn_state *state, const rn_change *change, GByteArray *out)
{
    search wanted = {&change->hold, {.hold = &change->hold}};
    change->table->algorithm->list(state, change->from_expiry, match_hold, &wanted);
    put(out, (uint64_t)state->at);
    put_entry(out, &wanted.found);
}

static void put_blob(const rn_state *state, GByteArray *out)
{
    const rn_blob *held = state->blob.held;
    put(out, (uint64_t)state->at);
    put(out, (uint64_t)state->blob.until);
    for (size_t i = 0; held && i < held->count; i++)
        put(out, held->words[i]);
}

static void put_block(const rn_state *state, GByteArray *out)
{
    const rn_block *block = &state->block;
    put(out, (uint64_t)state->at);
    if (!block->forgiven_at && !block->pause_end)
        return;
    put(out, (uint64_t)block->forgiven_at);
    put(out, (uint64_t)block->pause_end);
    put(out, block->refill);
    put(out, block->count);
}

static void put_record(const rn_change *change, const rn_state *state, GByteArray *out)
{
    const rn_algorithm *algorithm = change->table->algorithm;
    if (change->kind == RN_RECORD_KEY && !algorithm->list && !algorithm->is_blob) {
        put_plain_key(change, state, out);
        return;
    }
    size_t body = begin(out, change->fingerprint);
    if (algorithm->is_blob)
        put_blob(state, out);
    else if (change->kind == RN_RECORD_KEY)
        put_list(algorithm, state, out);
    else if (change->kind == RN_RECORD_LOG_END)
        put_log_end(state, change, out);
    else if (change->kind == RN_RECORD_HOLD)
        put_hold(state, change, out);
    else
        put_block(state, out);
    end(out, body, change->kind);
}

void rn_record_change(const rn_change *change, GByteArray *out)
{
    static const rn_state unused;
    uint64_t block_bit = change->kind == RN_RECORD_BLOCK ? RN_BLOCK_BIT : 0;
    rn_segment *segment = rn_table_lock(change->table, change->fingerprint);
    const rn_state *state = rn_segment_find(segment, change->fingerprint | block_bit);
    put_record(change, state ? state : &unused, out);
    rn_unlock(&segment->lock);
}

static rn_change whole_of(rn_table *table, const rn_cell *cell)
{
    return (rn_change){.table = table,
                       .fingerprint = cell->fingerprint & ~RN_BLOCK_BIT,
                       .kind = cell->fingerprint & RN_BLOCK_BIT ? RN_RECORD_BLOCK : RN_RECORD_KEY};
}

uint64_t rn_record_segment(rn_table *table, uint64_t from, int64_t now_us, GByteArray *out)
{
    rn_segment *segment = rn_table_lock(table, rn_as_fingerprint(from));
    for (size_t index = 0; index < rn_segment_capacity(segment); index++) {
        const rn_cell *cell = rn_segment_cell(segment, index);
        if (!cell->fingerprint || cell->fingerprint < from)
            continue;
        rn_change whole = whole_of(table, cell);
        if (rn_drained_at(table->algorithm, cell->fingerprint, &cell->state) > now_us)
            put_record(&whole, &cell->state, out);
    }
    uint64_t next = rn_segment_end(segment);
    rn_unlock(&segment->lock);
    return next;
}

static void put_changed(rn_table *table, const rn_changes *changes, const rn_cell *cell,
                        int64_t now_us, GByteArray *out)
{
    const rn_algorithm *algorithm = table->algorithm;
    int64_t drained_at = rn_drained_at(algorithm, cell->fingerprint, &cell->state);
    if (drained_at <= now_us && !changes->frees)
        return; /* its saved copy has drained too */
    rn_change change = whole_of(table, cell);
    if (change.kind == RN_RECORD_KEY && algorithm->list && !algorithm->names_entries) {
        /* Entries expire as far apart as they were made, and the last was made by `at`. */
        change.kind = RN_RECORD_LOG_END;
        change.from_expiry = drained_at - RN_MAX(cell->state.at - changes->since, 0);
    }
    put_record(&change, &cell->state, out);
}

uint64_t rn_record_changed(rn_table *table, uint64_t from, int64_t now_us, GByteArray *out)
{
    rn_segment *segment = rn_table_lock(table, rn_as_fingerprint(from));
    rn_changes changes = segment->changes;
    segment->changes = RN_NO_CHANGES;
    bool has_any = out && (changes.since != INT64_MAX || changes.bits);
    for (size_t index = 0; has_any && index < rn_segment_capacity(segment); index++) {
        const rn_cell *cell = rn_segment_cell(segment, index);
        if (cell->fingerprint && rn_has_changed(&changes, cell))
            put_changed(table, &changes, cell, now_us, out);
    }
    uint64_t next = rn_segment_end(segment);
    rn_unlock(&segment->lock);
    return next;
}

static bool is_time(const rn_algorithm *algorithm, unsigned kind, size_t word)
{
    const rn_layout *layout = &algorithm->saved;
    if (word == 0)
        return true;
    if (kind == RN_RECORD_BLOCK)
        return word <= 2;
    if (algorithm->is_blob)
        return word <= 1 + algorithm->blob_times;
    if (kind == RN_RECORD_LOG_END)
        return word % 2 == 0;
    if (algorithm->list)
        return word % (algorithm->names_entries ? 4 : 2) == 1;
    return word <= layout->count && layout->offsets[word - 1] == layout->time_offset;
}

bool rn_shift_records(const rn_algorithm *algorithm, void *records, size_t size, int64_t by_us)
{
    uint64_t *words = records;
    for (size_t left = size / sizeof *words; left > 0;) {
        uint64_t head = left > 2 ? GUINT64_FROM_LE(words[1]) : 0;
        size_t count = head >> RN_KIND_BITS;
        if (count == 0 || count > left - 2)
            return false;
        for (size_t i = 0; i < count; i++) {
            int64_t shifted_us = (int64_t)(GUINT64_FROM_LE(words[2 + i]) + (uint64_t)by_us);
            if (words[2 + i] && is_time(algorithm, head % (1U << RN_KIND_BITS), i))
                words[2 + i] = GUINT64_TO_LE((uint64_t)RN_MAX(shifted_us, 0));
        }
        words += 2 + count;
        left -= 2 + count;
    }
    return true;
}
