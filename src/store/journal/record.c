#include "store/journal/record.h"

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

static void put_key(const rn_algorithm *algorithm, const rn_state *state, GByteArray *out)
{
    put(out, (uint64_t)state->at);
    if (algorithm->list) {
        algorithm->list(state, 0, put_entry, out);
        return;
    }
    const rn_layout *layout = &algorithm->saved;
    for (size_t i = 0; i < layout->count; i++) {
        uint64_t word;
        memcpy(&word, (const char *)state + layout->offsets[i], sizeof word);
        put(out, word);
    }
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

static void put_record(const rn_change *change, const rn_state *state, GByteArray *out)
{
    size_t body = begin(out, change->fingerprint);
    if (change->kind == RN_RECORD_KEY)
        put_key(change->table->algorithm, state, out);
    else if (change->kind == RN_RECORD_LOG_END)
        put_log_end(state, change, out);
    else if (change->kind == RN_RECORD_HOLD)
        put_hold(state, change, out);
    else
        put(out, (uint64_t)state->at);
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

uint64_t rn_record_segment(rn_table *table, uint64_t from, int64_t now_us, GByteArray *out)
{
    rn_segment *segment = rn_table_lock(table, rn_as_fingerprint(from));
    for (size_t index = 0; index < rn_segment_capacity(segment); index++) {
        const rn_cell *cell = rn_segment_cell(segment, index);
        if (!cell->fingerprint || cell->fingerprint < from)
            continue;
        bool is_block = cell->fingerprint & RN_BLOCK_BIT;
        rn_change whole = {.table = table,
                           .fingerprint = cell->fingerprint & ~RN_BLOCK_BIT,
                           .kind = is_block ? RN_RECORD_BLOCK : RN_RECORD_KEY};
        if (rn_drained_at(table->algorithm, cell->fingerprint, &cell->state) > now_us)
            put_record(&whole, &cell->state, out);
    }
    uint64_t next = rn_segment_end(segment);
    rn_unlock(&segment->lock);
    return next;
}
