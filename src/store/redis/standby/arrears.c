#include "store/redis/standby/arrears.h"

#include "store/redis/standby/copy.h"

/* A write on its way. */
typedef struct flight {
    rn_remote_job job;
    rn_script_claim claim, *claims[1];
    rn_limit limit;
    rn_ledger_terms ledger;
    rn_annex annex;
    rn_late_terms late;
    rn_window window;
    rn_backlog *backlog;
    rn_arrears *arrears;
    rn_write *write;
} flight;

static rn_account *account_of(rn_backlog *backlog)
{
    return &backlog->keys.table->account;
}

const rn_jumps *rn_backlog_jumps(rn_backlog *backlog)
{
    int64_t offset_us = rn_remote_records(backlog->remote)->clock_offset_us;
    if (!offset_us || backlog->clock->injected.now_ns)
        return &backlog->clock->jumps;
    /* A small difference is that of measuring, and to follow it would blur the windows' ends. */
    rn_jumps *jumps = &backlog->jumps;
    int64_t skew_ns = (g_get_monotonic_time() + offset_us - rn_backlog_now_us(backlog)) * 1000;
    if (ABS(skew_ns - jumps->skew_ns) > RATION_SECOND) {
        rn_jumps_set(jumps, 0, skew_ns, skew_ns);
        jumps->moves_windows = true;
    }
    jumps->tick_ns = 1000;
    return jumps;
}

static void pin(rn_backlog *backlog, rn_known_key *key)
{
    if (key->arrears)
        return;
    key->arrears = g_new(rn_arrears, 1);
    *key->arrears = (rn_arrears){key, .link.data = key->arrears};
    g_queue_push_tail_link(&backlog->arrears, &key->arrears->link);
}

/* Arrears last only while they have a write, so each write is counted with room for them. */
#define WRITE_BYTES (sizeof(rn_write) + sizeof(rn_arrears))

rn_arrears *rn_arrears_open(rn_backlog *backlog, const rn_script_claim *claim, int64_t now_us)
{
    rn_segment *segment;
    rn_known_key *key = rn_known_key_lock_or_add(&backlog->keys, claim, now_us, &segment);
    if (!key)
        return NULL;
    pin(backlog, key);
    rn_known_key_unlock(key, segment);
    rn_arrears *arrears = key->arrears;
    if (!arrears->spare)
        arrears->spare = rn_known_keys_take(&backlog->keys, WRITE_BYTES, now_us);
    if (arrears->spare)
        return arrears;
    rn_arrears_close(backlog, arrears);
    return NULL;
}

void rn_arrears_drop_share(rn_backlog *backlog, rn_arrears *arrears)
{
    const rn_algorithm *algorithm = rn_algorithm_of(arrears->key->algorithm);
    if (algorithm->discard)
        algorithm->discard(&arrears->share, account_of(backlog));
    arrears->share = (rn_state){0};
    arrears->seed = 0;
}

void rn_arrears_close(rn_backlog *backlog, rn_arrears *arrears)
{
    if (arrears->spare)
        rn_return_bytes(account_of(backlog), g_steal_pointer(&arrears->spare), WRITE_BYTES);
    if (arrears->writes.length) {
        if (backlog->links.copies->is_saved && !arrears->stale_link.data) {
            arrears->stale_link.data = arrears;
            g_queue_push_tail_link(&backlog->stale, &arrears->stale_link);
        }
        return;
    }
    if (arrears->stale_link.data)
        g_queue_unlink(&backlog->stale, &arrears->stale_link);
    rn_arrears_drop_share(backlog, arrears);
    g_queue_unlink(&backlog->arrears, &arrears->link);
    rn_segment *segment;
    rn_known_key *key = rn_known_key_lock(&backlog->keys, arrears->key->hash, &segment);
    key->arrears = NULL;
    if (key->has_copy)
        rn_copy_renew(backlog, key, rn_backlog_now_us(backlog));
    rn_known_key_unlock(key, segment);
    g_free(arrears);
}

/* False, having done nothing, if the two cannot be one. */
static bool join(const rn_arrears *arrears, rn_write *last, const rn_write *write)
{
    if (!last || last->was_sent || write->was_sent || last->op != write->op ||
        last->window.end != write->window.end || last->is_only_kept != write->is_only_kept ||
        last->mend || write->mend || last->reservation.name || write->reservation.name ||
        !write->joins_until_us || write->amount.until_us > last->joins_until_us)
        return false;
    last->amount.units = MIN(last->amount.units + write->amount.units, RATION_MAX_COUNT);
    last->amount.until_us = MAX(last->amount.until_us, write->amount.until_us);
    bool fades_add_up = rn_is_bucket(arrears->key->algorithm);
    last->amount.fade_us =
        fades_add_up ? MIN(last->amount.fade_us + write->amount.fade_us, RN_LATEST_NS / 1000)
                     : write->amount.fade_us;
    return true;
}

void rn_arrears_join(rn_backlog *backlog, rn_arrears *arrears, rn_write *write)
{
    rn_write *next = write->link.next ? write->link.next->data : NULL;
    if (next && join(arrears, write, next))
        rn_arrears_remove(backlog, arrears, next);
    if (!write->amount.units || (write->link.prev && join(arrears, write->link.prev->data, write)))
        rn_arrears_remove(backlog, arrears, write);
}

void rn_arrears_add(rn_arrears *arrears, rn_write write)
{
    if (arrears->key->ledger)
        write.window = arrears->key->ledger->window;
    if (join(arrears, g_queue_peek_tail(&arrears->writes), &write))
        return;
    rn_write *added = g_steal_pointer(&arrears->spare);
    *added = write;
    added->is_counted = true;
    added->link = (GList){.data = added};
    g_queue_push_tail_link(&arrears->writes, &added->link);
}

bool rn_write_keep_for_ledger(const rn_known_key *key, rn_write *write)
{
    if (!key->ledger || (write->op != RATION_CHARGE && write->op != RATION_REFUND) || write->mend)
        return false;
    write->is_only_kept = true;
    write->counts_until_us =
        MAX(write->counts_until_us, write->amount.until_us + key->ledger->keep_us);
    return true;
}

void rn_arrears_restore(rn_backlog *backlog, rn_known_key *key, rn_write write)
{
    pin(backlog, key);
    rn_write *added = g_memdup2(&write, sizeof write);
    added->link = (GList){.data = added};
    g_queue_push_tail_link(&key->arrears->writes, &added->link);
}

void rn_arrears_remove(rn_backlog *backlog, rn_arrears *arrears, rn_write *write)
{
    g_queue_unlink(&arrears->writes, &write->link);
    if (write->is_counted)
        rn_return_bytes(account_of(backlog), write, WRITE_BYTES);
    else
        g_free(write);
}

/* ---- Putting back. Few keys are at it at once, and it must not wait for memory. ---- */

static void put_first(rn_arrears *arrears, rn_write write)
{
    rn_write *added = g_memdup2(&write, sizeof write);
    added->at_us = arrears->key->told_at_us;
    if (arrears->key->ledger)
        added->window = arrears->key->ledger->window;
    added->link = (GList){.data = added};
    g_queue_push_head_link(&arrears->writes, &added->link);
}

static void put_hold_first(void *context, const rn_entry *hold)
{
    rn_known_key *key = context;
    put_first(key->arrears,
              (rn_write){RATION_CHARGE, RN_MEND_NAME_HOLD,
                         .amount = {hold->cost, .until_us = hold->expiry}, .hold = *hold->hold});
}

/* Holds may have been released through other nodes, so only the latest that fit the total count. */
static void put_holds_first(rn_backlog *backlog, rn_known_key *key, int64_t now_us)
{
    GQueue *writes = &key->arrears->writes;
    guint count = writes->length;
    rn_algorithm_of(key->algorithm)->list(key->own_holds, now_us + 1, put_hold_first, key);
    uint64_t units = 0;
    GList *link = writes->head;
    for (count = writes->length - count; count > 0; count--) {
        rn_write *write = link->data;
        link = link->next;
        if ((units += write->amount.units) > key->use.units)
            rn_arrears_remove(backlog, key->arrears, write);
    }
}

void rn_arrears_put_back(rn_backlog *backlog, rn_known_key *key, int64_t now_us)
{
    uint32_t epoch = rn_remote_epoch(backlog->remote, key->group);
    if (!key->epoch || key->epoch == epoch)
        return;
    key->epoch = epoch;
    pin(backlog, key);
    if (key->own_holds)
        put_holds_first(backlog, key, now_us);
    if (rn_known_key_closed_until(key) > now_us)
        put_first(key->arrears,
                  (rn_write){RATION_REPORT, RN_MEND_BLOCK, .amount.until_us = key->block_ends_us,
                             .counts_until_us = rn_known_key_closed_until(key)});
    put_first(key->arrears, (rn_write){RATION_CHARGE, RN_MEND_PUT_BACK, .amount = key->use,
                                       .other_us = key->use.until_us});
}

/* ---- Sending ---- */

static rn_window window_of_write(const rn_limit *limit, int64_t now_us G_GNUC_UNUSED)
{
    return *(const rn_window *)limit->calendar;
}

/* Units come back when they would have, and the answer tells the whole use, an overdraft too. */
static void set_limit(flight *sent, const rn_known_key *key, int64_t left_us)
{
    const rn_algorithm *algorithm = rn_algorithm_of(key->algorithm);
    bool is_log = algorithm->list && !algorithm->names_entries && sent->write->op == RATION_CHARGE;
    bool settles = sent->write->op == RATION_SETTLE;
    bool has_window = key->has_calendar && (sent->write->op == RATION_CHARGE || settles);
    sent->window = (rn_window){key->anchor_varies ? key->own_us : 0,
                               sent->write->amount.until_us + rn_backlog_skew_us(sent->backlog)};
    if (settles)
        sent->window = sent->write->window;
    sent->limit =
        (rn_limit){.count = key->count,
                   .burst = RATION_MAX_COUNT,
                   .period = is_log ? MIN(left_us, key->period_us) : key->period_us,
                   .hold_for = algorithm->names_entries ? left_us : 0,
                   .longest_wait = RATION_MAX_WAIT / 1000,
                   .anchor_varies = key->anchor_varies && (has_window || !key->has_calendar),
                   .anchor = key->own_us,
                   .calendar_window = has_window ? window_of_write : NULL,
                   .calendar = &sent->window};
}

static void set_ledger(flight *sent, const rn_known_key *key)
{
    const rn_write *write = sent->write;
    sent->claim.ledger = &sent->ledger;
    sent->ledger = *key->ledger;
    sent->ledger.action = write->is_only_kept ? RN_LEDGER_RECORD : RN_LEDGER_FOLLOW;
    sent->ledger.window = write->window;
    sent->ledger.is_due = false;
    if (write->is_only_kept)
        sent->claim.cost = write->amount.units;
}

static void set_annex(flight *sent, const rn_known_key *key, int64_t now_us)
{
    const rn_write *write = sent->write;
    const rn_block *block = &key->block;
    bool is_closed = rn_block_kept_until(block, 0) > now_us;
    sent->claim.annex = is_closed || key->has_book ? &sent->annex : NULL;
    sent->annex.late = &sent->late;
    if (block->pause_end + (int64_t)block->refill > now_us)
        sent->annex.pause = (rn_pause){block->pause_end - now_us, (int64_t)block->refill};
    if (write->mend == RN_MEND_BLOCK && block->forgiven_at > now_us) {
        sent->late.forgiven_after = block->forgiven_at - now_us;
        sent->late.block_count = block->count;
    } else if (write->mend != RN_MEND_BLOCK && key->has_book) {
        bool has_ticket = write->op != RATION_CHARGE || write->other_us > now_us;
        sent->annex.reserve = (rn_reserve_terms){MAX(write->other_us - now_us, 1),
                                                 .name = has_ticket ? write->reservation.name : 0};
        sent->late.estimate = write->reservation.estimate;
        sent->late.lag = key->period_us - sent->limit.period;
    }
}

static void end_flight(void *context)
{
    flight *sent = context;
    rn_backlog *backlog = sent->backlog;
    bool is_confirmed = !sent->claim.failed;
    backlog->sent_count--;
    if (sent->claim.ledger && sent->ledger.is_due)
        backlog->links.note_due(backlog->links.context);
    sent->write->is_sent = false;
    if (is_confirmed || sent->write->is_void) {
        rn_arrears_remove(backlog, sent->arrears, sent->write);
        rn_arrears_close(backlog, sent->arrears);
    }
    g_free(sent);
    if (is_confirmed)
        backlog->confirmed(backlog);
}

static void send_write(rn_backlog *backlog, rn_arrears *arrears, rn_write *write, int64_t now_us)
{
    const rn_known_key *key = arrears->key;
    int64_t left_us = MAX(write->amount.until_us - now_us, 1);
    flight *sent = g_new(flight, 1);
    *sent = (flight){
        .job = {.script = {.op = write->op,
                           .undo = write->is_undo,
                           .mend = write->mend,
                           .now = backlog->clock->injected.now_ns ? now_us : -1,
                           .hold = write->hold,
                           .claims = sent->claims,
                           .claim_count = 1},
                .is_late = true,
                .done = end_flight,
                .context = sent},
        .claim = {.rule_id = key->rule_id,
                  .digest = key->digest,
                  .hash = key->hash,
                  .algorithm = key->algorithm,
                  .limit = &sent->limit,
                  .cost = rn_amount_at(write->amount, now_us),
                  .block_for = write->mend == RN_MEND_BLOCK ? left_us : 1,
                  .charged_at = write->mend == RN_MEND_RESET ? now_us - write->at_us : write->at_us,
                  .outcome.reset_after =
                      MAX(write->other_us - (write->is_undo ? write->at_us : now_us), 0)},
        .claims = {&sent->claim},
        .backlog = backlog,
        .arrears = arrears,
        .write = write};
    set_limit(sent, key, left_us);
    if (key->ledger && write->mend != RN_MEND_BLOCK)
        set_ledger(sent, key);
    set_annex(sent, key, now_us);
    write->is_sent = write->was_sent = true;
    backlog->sent_count++;
    rn_remote_run(backlog->remote, &sent->job);
}

void rn_arrears_send(rn_backlog *backlog, rn_arrears *arrears)
{
    int64_t now_us = rn_backlog_now_us(backlog);
    bool can_reach = rn_remote_can_reach(backlog->remote, &arrears->key->digest);
    guint count = arrears->writes.length;
    for (GList *link = arrears->writes.head; link;) {
        rn_write *write = link->data;
        link = link->next;
        if (write->is_sent)
            continue;
        if (write->amount.until_us <= now_us)
            rn_write_keep_for_ledger(arrears->key, write);
        if (MAX(write->amount.until_us, write->counts_until_us) <= now_us)
            rn_arrears_remove(backlog, arrears, write);
        else if (can_reach)
            send_write(backlog, arrears, write, now_us);
        else
            break;
    }
    if (count == 0 || arrears->writes.length != count)
        rn_arrears_close(backlog, arrears);
}
