#include "store/memo.h"

#include <string.h>

enum {
    MOST_ENTRIES = 32,
    MOST_TRIES = 32,
    LOOKS = 16 /* segments, in search of one that has something to drop */
};

typedef struct entry {
    uint64_t op; /* and UNWRITTEN, and the epoch in the high half */
    uint64_t variant;
    int64_t expires_us, delay_ends_us;
    rn_hold_id hold;
} entry;

#define UNWRITTEN 256
#define ENTRY_WORDS (sizeof(entry) / sizeof(uint64_t))

/* The cell of `kept` may be an empty one that its caller has just made, so it does not count. */
static size_t count_others(rn_segment *segment, uint64_t kept)
{
    return segment->count - (kept && rn_segment_find(segment, kept));
}

/* Drops the oldest quarter, by time, of a locked segment's memos, but for `kept`. */
static bool thin_out(rn_memo_table *memos, rn_segment *segment, uint64_t kept, int64_t now_us)
{
    int64_t oldest_us = INT64_MAX, newest_us = 0;
    for (size_t index = 0; index < rn_segment_capacity(segment); index++) {
        const rn_cell *cell = rn_segment_cell(segment, index);
        if (cell->fingerprint && cell->fingerprint != kept) {
            oldest_us = MIN(oldest_us, cell->state.at);
            newest_us = MAX(newest_us, cell->state.at);
        }
    }
    size_t left = segment->count / 2 + 1;
    for (size_t index = 0; left && index < rn_segment_capacity(segment); index++) {
        rn_cell *cell = rn_segment_cell(segment, index);
        if (!cell->fingerprint || cell->fingerprint == kept ||
            cell->state.at > oldest_us + (newest_us - oldest_us) / 4)
            continue;
        memos->forgotten_count += cell->state.blob.until > now_us;
        cell->state.blob.until = segment->earliest_drain = 0;
        left--;
    }
    size_t before = count_others(segment, kept);
    segment->changes.frees = false; /* a saved copy that comes back is only a longer memory */
    rn_segment_sweep(segment, memos->table->algorithm, &memos->table->account, now_us);
    return count_others(segment, kept) < before;
}

static bool make_way(void *context, int64_t now_us)
{
    rn_memo_table *memos = context;
    bool has_freed = false;
    for (unsigned looks = 0; looks < LOOKS && !has_freed; looks++) {
        rn_segment *segment = rn_table_segment(memos->table, memos->drop_from);
        if (!rn_try_lock(&segment->lock)) {
            memos->drop_from += (UINT64_MAX >> RN_RELAXED(segment->depth)) + 1;
            continue;
        }
        memos->drop_from = rn_segment_end(segment);
        has_freed = thin_out(memos, segment, 0, now_us);
        unsigned page_count = rn_pages_for(segment->count);
        if (page_count < RN_RELAXED(segment->page_count))
            has_freed |= rn_segment_resize(segment, page_count, &memos->table->account);
        rn_unlock(&segment->lock);
    }
    return has_freed;
}

void rn_memo_table_init(rn_memo_table *memos, rn_table *table)
{
    *memos = (rn_memo_table){.table = table};
    table->account.gives_way = true;
    table->memory->ways[RN_FIRST_WAY] = (rn_way){make_way, memos};
}

static bool is_of(const entry *some, const rn_memo *memo)
{
    return some->op % UNWRITTEN == memo->op && some->variant == memo->variant;
}

static entry *find(const rn_blob_place *place, const rn_memo *memo)
{
    entry *entries = (void *)place->words;
    for (size_t i = 0; i < place->count / ENTRY_WORDS; i++) {
        if (is_of(&entries[i], memo) && entries[i].expires_us > place->now_us)
            return &entries[i];
    }
    return NULL;
}

bool rn_memo_look(const rn_blob_place *place, rn_memo *memo)
{
    bool looks = memo->action == RN_MEMO_ENTER || memo->action == RN_MEMO_CLAIM;
    const entry *found = looks ? find(place, memo) : NULL;
    memo->is_repeat = found != NULL;
    memo->is_pending = false;
    memo->epoch = found ? (uint32_t)(found->op >> 32) : 0;
    if (!found)
        return false;
    memo->hold = found->hold;
    memo->delay_us = MAX(found->delay_ends_us - place->now_us, 0);
    return found->op & UNWRITTEN;
}

/* Drops the entries that have expired, or whose time a step has set to 0, and stores the rest. */
static void end_step(rn_blob_place *place)
{
    entry *entries = (void *)place->words;
    size_t count = 0;
    int64_t until_us = 0;
    for (size_t i = 0; i < place->count / ENTRY_WORDS; i++) {
        if (entries[i].expires_us <= place->now_us)
            continue;
        until_us = MAX(until_us, entries[i].expires_us);
        entries[count++] = entries[i];
    }
    if (count)
        rn_blob_set_count(place, count * ENTRY_WORDS);
    rn_blob_keep_until(place, until_us);
}

/* Other threads may take what is freed, so the tries are bounded. */
static bool make_room(rn_memo_table *memos, rn_blob_place *place, size_t count)
{
    for (unsigned tries = 1; !rn_blob_set_count(place, count); tries++) {
        if (tries == MOST_TRIES ||
            (!thin_out(memos, place->segment, place->fingerprint, place->now_us) &&
             !make_way(memos, place->now_us)))
            return false;
        rn_blob_find_again(place);
    }
    return true;
}

static void add(rn_memo_table *memos, rn_blob_place *place, entry added)
{
    size_t count = place->count / ENTRY_WORDS;
    if (!make_room(memos, place, (count + 1) * ENTRY_WORDS)) {
        rn_blob_find_again(place);
        memos->forgotten_count++;
        return;
    }
    entry *entries = (void *)place->words;
    entries[count] = added;
    if (count >= MOST_ENTRIES && entries[0].expires_us > place->now_us) {
        entries[0].expires_us = 0;
        memos->forgotten_count++;
    }
}

void rn_memo_write(rn_memo_table *memos, rn_blob_place *place, const rn_memo *memo,
                   const rn_hold_id *hold, bool is_unwritten)
{
    entry *entries = (void *)place->words;
    bool adds = memo->action != RN_MEMO_CONFIRM && memo->action != RN_MEMO_SPEND;
    for (size_t i = 0; i < place->count / ENTRY_WORDS; i++) {
        entry *each = &entries[i];
        bool is_check = each->op % UNWRITTEN == RATION_CHECK;
        if (memo->action == RN_MEMO_CONFIRM && is_of(each, memo))
            each->delay_ends_us = place->now_us + memo->delay_us;
        else if (adds ? is_of(each, memo) || (is_check && memo->op == RATION_REFUND)
                      : memo->action == RN_MEMO_SPEND && is_check &&
                            memcmp(&each->hold, hold, sizeof *hold) == 0)
            each->expires_us = 0;
    }
    if (adds)
        add(memos, place,
            (entry){memo->op | (is_unwritten ? UNWRITTEN : (uint64_t)memo->epoch << 32),
                    memo->variant, place->now_us + memo->life_us, .hold = *hold});
    end_step(place);
}

void rn_memo_undo(rn_blob_place *place, const rn_memo *memo)
{
    entry *found = find(place, memo);
    if (!found)
        return;
    found->expires_us = 0;
    end_step(place);
}
