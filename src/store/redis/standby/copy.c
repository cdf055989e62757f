#include "store/redis/standby/copy.h"

#include "store/blob.h"

#define LONG_US (INT64_C(10) * G_USEC_PER_SEC)

/* A copy is this, then any ledger's label, and then a `part` for each write and each of the key's
 * own holds, and one for its rn_block and whether it has a book. */
typedef struct head {
    int64_t at_us; /* as its state has it, unless the state file has since moved that */
    uint64_t rule_id, digest[2], count;
    int64_t period_us, own_us;
    rn_amount use;
    int64_t block_ends_us, told_at_us;
    uint64_t epoch, group, fullness, algorithm, has_calendar, anchor_varies;

    uint64_t ledger_id; /* 0 for none */
    int64_t keep_us, limit;
    uint64_t shares[RN_MOST_SHARES / 2];
    rn_window window;
    uint64_t label_size;
} head;

enum {
    WRITE,
    HOLD,
    BLOCK /* the amount has its count, its pause's end and its refill */
};

typedef struct part {
    uint64_t kind, op, mend, is_undo;
    rn_amount amount;
    int64_t at_us, other_us, counts_until_us;
    rn_hold_id hold;
    rn_window window;
    uint64_t is_only_kept;
} part;

#define WORDS(type) (sizeof(type) / sizeof(uint64_t))

static void add_part(rn_blob_place *place, part added)
{
    memcpy(place->words + place->count, &added, sizeof added);
    place->count += WORDS(part);
}

static void count_hold(void *count, const rn_entry *hold G_GNUC_UNUSED)
{
    ++*(size_t *)count;
}

static void add_hold(void *place, const rn_entry *hold)
{
    add_part(place,
             (part){HOLD, .amount = {hold->cost, .until_us = hold->expiry}, .hold = *hold->hold});
}

static void make_copy(rn_backlog *backlog, rn_known_key *key, int64_t now_us)
{
    const rn_algorithm *algorithm = rn_algorithm_of(key->algorithm);
    const rn_block *block = &key->block;
    bool has_more = key->has_book || rn_block_kept_until(block, 0);
    size_t part_count = has_more + (key->arrears ? key->arrears->writes.length : 0);
    if (key->own_holds)
        algorithm->list(key->own_holds, now_us + 1, count_hold, &part_count);
    rn_ledger_terms ledger = key->ledger ? *key->ledger : (rn_ledger_terms){.label.data = ""};
    size_t head_count = WORDS(head) + (ledger.label.size + 7) / 8;
    rn_blob_place place;
    rn_blob_open(&place, backlog->links.copies, key->hash, now_us);
    key->has_copy = rn_blob_set_count(&place, head_count + part_count * WORDS(part));
    if (!key->has_copy) {
        rn_blob_close(&place);
        return;
    }
    head first = {MAX(now_us, place.state->at),
                  key->rule_id,
                  {0},
                  key->count,
                  key->period_us,
                  key->own_us,
                  key->use,
                  key->block_ends_us,
                  key->told_at_us,
                  key->epoch,
                  key->group,
                  key->fullness,
                  key->algorithm,
                  key->has_calendar,
                  key->anchor_varies,
                  ledger.id,
                  ledger.keep_us,
                  ledger.limit,
                  {0},
                  ledger.window,
                  ledger.label.size};
    memcpy(first.shares, ledger.shares, sizeof first.shares);
    memcpy(first.digest, key->digest.bytes, sizeof first.digest);
    place.words[head_count - 1] = 0;
    memcpy(place.words, &first, sizeof first);
    memcpy(place.words + WORDS(head), ledger.label.data, ledger.label.size);
    place.count = head_count;
    int64_t until_us = MAX(key->use.until_us, rn_known_key_closed_until(key));
    if (has_more)
        add_part(&place, (part){BLOCK, key->has_book,
                                .amount = {block->count, block->pause_end, (int64_t)block->refill},
                                .at_us = block->forgiven_at});
    for (const GList *link = key->arrears ? key->arrears->writes.head : NULL; link;
         link = link->next) {
        const rn_write *write = link->data;
        add_part(&place, (part){WRITE, write->op, write->mend, write->is_undo,
                                write->is_void ? (rn_amount){0} : write->amount, write->at_us,
                                write->other_us, write->counts_until_us, write->hold, write->window,
                                write->is_only_kept});
        until_us =
            MAX(until_us, MAX(write->amount.until_us + ledger.keep_us, write->counts_until_us));
    }
    if (key->own_holds)
        algorithm->list(key->own_holds, now_us + 1, add_hold, &place);
    rn_blob_keep_until(&place, until_us);
    rn_blob_close(&place);
}

static void remove_copy(rn_backlog *backlog, uint64_t hash, int64_t now_us)
{
    rn_blob_place place;
    rn_blob_open(&place, backlog->links.copies, hash, now_us);
    rn_blob_keep_until(&place, 0);
    rn_blob_close(&place);
}

void rn_copy_renew(rn_backlog *backlog, rn_known_key *key, int64_t now_us)
{
    bool deserves = key->arrears || rn_known_key_closed_until(key) > now_us + LONG_US ||
                    (key->fullness == RN_EXHAUSTED && key->use.until_us > now_us + LONG_US);
    if (deserves && backlog->links.copies->is_saved) {
        make_copy(backlog, key, now_us);
    } else if (key->has_copy) {
        remove_copy(backlog, key->hash, now_us);
        key->has_copy = false;
    }
}

/* Their keys are pinned, and so need no lock. */
void rn_copies_renew_stale(rn_backlog *backlog)
{
    int64_t now_us = rn_backlog_now_us(backlog);
    for (GList *link; (link = g_queue_pop_head_link(&backlog->stale));) {
        const rn_arrears *arrears = g_steal_pointer(&link->data);
        make_copy(backlog, arrears->key, now_us);
    }
}

static void copy_key(void *backlog, rn_known_key *key)
{
    make_copy(backlog, key, rn_backlog_now_us(backlog));
    key->has_copy = false; /* so that nothing removes it */
}

void rn_copies_make_all(rn_backlog *backlog)
{
    for (uint64_t from = 0; (from = rn_known_keys_walk(&backlog->keys, from, copy_key, backlog));)
        continue;
}

/* ---- In the next process ---- */

static int64_t moved(int64_t time_us, int64_t by_us)
{
    return time_us ? time_us + by_us : 0;
}

static void recall_part(rn_backlog *backlog, rn_known_key *key, part saved, int64_t by_us,
                        int64_t now_us)
{
    saved.amount.until_us = moved(saved.amount.until_us, by_us);
    if (saved.kind == BLOCK) {
        key->has_book = saved.op;
        key->block = (rn_block){moved(saved.at_us, by_us),
                                .count = saved.amount.units & RN_MOST_BLOCKS_COUNTED};
        rn_block_add_pause(&key->block, (rn_pause){saved.amount.until_us, saved.amount.fade_us});
    }
    if (saved.kind == HOLD && !rn_is_rate(key->algorithm) && saved.amount.until_us > now_us)
        rn_known_key_add_hold(&backlog->keys, key,
                              &(rn_entry){saved.amount.until_us, saved.amount.units, &saved.hold},
                              now_us);
    if (saved.kind != WRITE || saved.op >= RN_OPERATION_COUNT || saved.mend >= RN_MEND_COUNT)
        return;
    rn_arrears_restore(
        backlog, key,
        (rn_write){(ration_op)saved.op, (rn_script_mend)saved.mend, saved.is_undo, saved.amount,
                   moved(saved.at_us, saved.mend == RN_MEND_RESET ? by_us : 0),
                   moved(saved.other_us, saved.is_undo ? 0 : by_us),
                   .counts_until_us = moved(saved.counts_until_us, by_us), .hold = saved.hold,
                   .window = saved.window, .is_only_kept = saved.is_only_kept, .was_sent = true});
}

/* `words` are its state's time and then the copy. */
static void recall_key(rn_backlog *backlog, const uint64_t *words, size_t count, int64_t now_us)
{
    head first;
    memcpy(&first, words + 1, sizeof first);
    int64_t by_us = (int64_t)words[0] - first.at_us;
    rn_script_claim claim = {first.rule_id, .algorithm = (ration_algorithm)first.algorithm};
    memcpy(claim.digest.bytes, first.digest, sizeof first.digest);
    claim.hash = rn_known_key_hash(&backlog->keys, &claim);
    rn_segment *segment;
    rn_known_key *key =
        first.algorithm < RN_ALGORITHM_COUNT && first.label_size <= 8 * (count - 1 - WORDS(head))
            ? rn_known_key_lock_or_add(&backlog->keys, &claim, now_us, &segment)
            : NULL;
    if (!key)
        return;
    key->count = first.count;
    key->period_us = first.period_us;
    key->own_us = first.own_us;
    key->use = first.use;
    key->use.until_us = moved(first.use.until_us, by_us);
    key->block_ends_us = moved(first.block_ends_us, by_us);
    key->told_at_us = first.told_at_us;
    key->epoch = (uint32_t)first.epoch;
    key->group = (uint16_t)rn_remote_expect(backlog->remote, (unsigned)first.group, key->epoch);
    key->fullness = (uint8_t)first.fullness;
    key->has_calendar = first.has_calendar;
    key->anchor_varies = first.anchor_varies;
    rn_ledger_terms ledger = {first.ledger_id, .keep_us = first.keep_us, .limit = first.limit,
                              .label = {(const char *)(words + 1 + WORDS(head)), first.label_size}};
    memcpy(ledger.shares, first.shares, sizeof ledger.shares);
    if (ledger.id)
        rn_known_key_note_ledger(&backlog->keys, key, &ledger, first.window, now_us);
    for (size_t at = 1 + WORDS(head) + (first.label_size + 7) / 8; at + WORDS(part) <= count;
         at += WORDS(part)) {
        part saved;
        memcpy(&saved, words + at, sizeof saved);
        recall_part(backlog, key, saved, by_us, now_us);
    }
    key->has_copy = true;
    rn_copy_renew(backlog, key, now_us);
    rn_known_key_unlock(key, segment);
}

static void gather(void *found, uint64_t fingerprint G_GNUC_UNUSED, const rn_state *state)
{
    const rn_blob *held = state->blob.held;
    if (held->count < WORDS(head))
        return;
    GArray *words = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(uint64_t)), &state->at, 1);
    g_ptr_array_add(found, g_array_append_vals(words, held->words, held->count));
}

bool rn_copies_recall(rn_backlog *backlog)
{
    int64_t now_us = rn_backlog_now_us(backlog);
    bool has_any = false;
    uint64_t from = 0;
    do {
        g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
        from = rn_blobs_walk(backlog->links.copies, from, now_us, gather, found);
        for (guint i = 0; i < found->len; i++) {
            const GArray *words = found->pdata[i];
            recall_key(backlog, (const void *)words->data, words->len, now_us);
            has_any = true;
        }
    } while (from);
    return has_any;
}
