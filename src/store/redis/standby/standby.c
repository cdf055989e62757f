/* Every job passes here on its way to Redis, and on its way back.
 *
 *   There   The writes that its keys are in arrears with go ahead of it, so Redis decides knowing
 *           them. If Redis has lost its data, what is remembered of a key is such a write too.
 *   Back    An answer is remembered. A claim without one is decided on this node's share.
 *
 * Keys that nobody asks for are caught up in the background, a bounded number at a time. */
#include "store/redis/standby/standby.h"

#include "core/memory/transaction.h"
#include "store/redis/standby/copy.h"
#include "store/redis/standby/repeats.h"
#include "store/redis/standby/share.h"

enum {
    TICK_MS = 20,
    MOST_SENT = 256,  /* writes that the background has on their way */
    MOST_TRIED = 512, /* keys in a tick */
    MOST_WALKED = 16  /* segments in a tick */
};

#define HOUR_US (INT64_C(3600) * G_USEC_PER_SEC)

typedef struct rn_standby {
    rn_backlog backlog; /* first, as it hands back this pointer */
    uv_timer_t ticker;
    rn_task start, recall;
    bool is_walking; /* some keys may be from before Redis lost its data */
    bool walks_again;
    uint64_t walk_from;
    bool has_recalled, is_stopping;
} standby;

/* ---- In the background ---- */

static void put_back(void *context, rn_known_key *key)
{
    rn_arrears_put_back(context, key, rn_backlog_now_us(context));
}

static void walk_on(standby *self)
{
    rn_backlog *backlog = &self->backlog;
    guint enough = backlog->arrears.length + MOST_SENT;
    for (int walked = 0;
         self->is_walking && walked < MOST_WALKED && backlog->arrears.length < enough; walked++) {
        self->walk_from = rn_known_keys_walk(&backlog->keys, self->walk_from, put_back, backlog);
        if (self->walk_from == 0) {
            self->is_walking = self->walks_again;
            self->walks_again = false;
        }
    }
}

static void send_arrears(rn_backlog *backlog, rn_arrears *arrears)
{
    rn_arrears_put_back(backlog, arrears->key, rn_backlog_now_us(backlog));
    rn_arrears_send(backlog, arrears);
}

/* Returns how many writes it sent. */
static size_t send_some(rn_backlog *backlog, size_t most_tried, size_t most_sent)
{
    size_t before = backlog->sent_count;
    for (size_t left = MIN(backlog->arrears.length, most_tried);
         left > 0 && backlog->sent_count < most_sent; left--) {
        GList *link = g_queue_pop_head_link(&backlog->arrears);
        g_queue_push_tail_link(&backlog->arrears, link);
        send_arrears(backlog, link->data);
    }
    return backlog->sent_count - before;
}

static void tick(uv_timer_t *ticker)
{
    standby *self = ticker->data;
    rn_backlog *backlog = &self->backlog;
    bool is_stuck = !rn_remote_is_up(backlog->remote) && backlog->arrears.length >= MOST_SENT;
    if (send_some(backlog, MOST_TRIED, MOST_SENT) == 0 && backlog->sent_count == 0 && !is_stuck) {
        walk_on(self);
        send_some(backlog, MOST_TRIED, MOST_SENT);
    }
    rn_copies_renew_stale(backlog);
    if (!self->is_walking && backlog->arrears.length == 0)
        uv_timer_stop(ticker);
}

static void tick_after(standby *self, uint64_t wait_ms)
{
    if (!self->is_stopping && (wait_ms == 0 || !uv_is_active((uv_handle_t *)&self->ticker)))
        uv_timer_start(&self->ticker, tick, wait_ms, TICK_MS);
}

static void go_on(rn_backlog *backlog)
{
    if (backlog->sent_count == 0)
        tick_after((standby *)backlog, 0);
}

static void note_loss(void *context)
{
    standby *self = context;
    self->walks_again = self->is_walking;
    self->is_walking = true;
    tick_after(self, 0);
}

/* ---- On the way there ---- */

static void catch_up(standby *self, const rn_script_claim *claim)
{
    rn_backlog *backlog = &self->backlog;
    rn_segment *segment;
    rn_known_key *key = rn_known_key_lock(&backlog->keys, claim->hash, &segment);
    if (!key)
        return;
    put_back(backlog, key);
    rn_arrears *arrears = key->arrears;
    rn_known_key_unlock(key, segment);
    if (arrears)
        rn_arrears_send(backlog, arrears);
}

static void before(void *context, rn_remote_job *sent)
{
    standby *self = context;
    rn_backlog *backlog = &self->backlog;
    rn_script_job *job = &sent->script;
    size_t left = 0;
    for (size_t i = 0; !sent->is_late && i < job->claim_count; i++) {
        rn_script_claim *claim = job->claims[i];
        claim->hash = rn_known_key_hash(&backlog->keys, claim);
        if (claim->memo)
            rn_repeats_before(backlog, job);
        if (job->undo && claim->stood_in && !claim->memo) {
            rn_share_undo(backlog, job, claim);
            continue;
        }
        job->claims[left++] = claim;
        if (self->is_walking || backlog->arrears.length)
            catch_up(self, claim);
        else
            rn_prefetch(backlog->keys.table, claim->hash);
    }
    if (!sent->is_late)
        job->claim_count = left;
}

/* ---- On the way back ---- */

static rn_amount use_of(rn_backlog *backlog, const rn_script_claim *claim, int64_t now_us)
{
    const rn_limit *limit = claim->limit;
    const rn_algorithm *algorithm = rn_algorithm_of(claim->algorithm);
    int64_t drains_after = claim->told.drains_after;
    if (drains_after == 0)
        return (rn_amount){0};
    rn_amount use = {claim->outcome.used, .until_us = now_us + drains_after};
    if (algorithm->scales_use)
        use.fade_us = algorithm->is_bucket ? drains_after : MIN(drains_after, limit->period);
    use.units = MIN(use.units, RATION_MAX_COUNT);
    if (!limit->calendar_window)
        return use;
    /* The exact end. No such window is nearly as short as an hour. */
    int64_t skew_us = rn_backlog_skew_us(backlog);
    int64_t end_us = rn_window_at(limit, use.until_us + skew_us - HOUR_US).end - skew_us;
    if (end_us < use.until_us + HOUR_US)
        use.until_us = end_us;
    return use;
}

static void follow_holds(rn_backlog *backlog, rn_known_key *key, const rn_script_job *job,
                         const rn_script_claim *claim, int64_t now_us)
{
    const rn_hold_id *hold = rn_script_claim_hold(claim, &job->hold);
    bool adds = claim->charged && (!job->mend || job->mend == RN_MEND_ADD_HOLD);
    uint64_t cost = adds ? claim->cost : 0;
    if (job->op == RATION_RENEW && !claim->reason)
        cost = rn_known_key_held(key, hold, now_us);
    if (key->use.units == 0)
        rn_known_key_drop_holds(&backlog->keys, key);
    else if (cost)
        rn_known_key_add_hold(&backlog->keys, key,
                              &(rn_entry){now_us + claim->limit->hold_for, cost, hold}, now_us);
    else if (rn_takes_ticket(job->op) || job->op == RATION_REFUND)
        rn_known_key_free_hold(key, hold, now_us);
}

/* What Redis has yet to learn of a key stays. */
static void follow_block(rn_known_key *key, const rn_script_claim *claim, int64_t now_us)
{
    const rn_block *told = &claim->told.block;
    int64_t ends_us = claim->told.blocked_for ? now_us + claim->told.blocked_for : 0;
    int64_t refill = rn_pause_until(rn_algorithm_of(claim->algorithm), claim->limit, 0).refill;
    refill = refill ? refill : (int64_t)told->refill; /* a late write's limit has no size */
    if (!key->arrears) {
        key->block_ends_us = 0;
        key->block = (rn_block){0};
    }
    key->block_ends_us = MAX(key->block_ends_us, ends_us);
    if (told->pause_end)
        rn_block_add_pause(&key->block, (rn_pause){now_us + told->pause_end, refill});
    if (told->forgiven_at &&
        (key->block.forgiven_at <= now_us || told->count >= key->block.count)) {
        key->block.forgiven_at = now_us + told->forgiven_at;
        key->block.count = told->count;
    }
}

/* A job that left before a write was owed, or that outran one, was decided without it. A check or
 * peek must leave room for those. A check keeps its receipt, so that the coordinator undoes it. */
static void allow_for_arrears(const rn_arrears *arrears, rn_script_claim *claim, int64_t now_us)
{
    uint64_t room = claim->told.room + claim->extra;
    uint64_t needed = claim->charged ? 0 : claim->cost;
    int64_t blocked_for = 0;
    bool is_short = false;
    for (const GList *link = arrears->writes.head; link; link = link->next) {
        const rn_write *write = link->data;
        uint64_t units = write->op == RATION_CHARGE && !write->is_only_kept
                             ? rn_amount_at(write->amount, now_us)
                             : 0;
        is_short |= units && units + needed > room && !claim->outcome.was_held;
        room = (uint64_t)rn_excess(room, units);
        if (write->mend == RN_MEND_BLOCK && write->op != RATION_PAUSE)
            blocked_for = MAX(write->amount.until_us - now_us, 0);
    }
    claim->extra = MIN(claim->extra, room);
    claim->outcome.remaining = room - claim->extra;
    int64_t paused_for = MAX(arrears->key->block.pause_end - now_us, 0);
    if (!is_short && !blocked_for && !paused_for)
        return;
    claim->reason = blocked_for  ? RATION_REASON_BLOCKED
                    : paused_for ? RATION_REASON_PAUSED
                                 : RATION_REASON_LIMIT;
    claim->outcome.retry_after = G_USEC_PER_SEC;
    rn_add_block(&claim->outcome, claim->reason, MAX(blocked_for, paused_for));
}

static void remember(rn_backlog *backlog, const rn_remote_job *sent, rn_script_claim *claim,
                     int64_t now_us)
{
    rn_amount use = use_of(backlog, claim, now_us);
    rn_segment *segment;
    const rn_block *told = &claim->told.block;
    rn_known_key *key = use.units || claim->told.blocked_for || told->pause_end || told->forgiven_at
                            ? rn_known_key_lock_or_add(&backlog->keys, claim, now_us, &segment)
                            : rn_known_key_lock(&backlog->keys, claim->hash, &segment);
    if (!key)
        return;
    bool is_news = use.units != key->use.units ||
                   !claim->told.blocked_for != (key->block_ends_us <= now_us) || !key->has_copy ||
                   sent->script.op == RATION_PAUSE ||
                   !told->pause_end != (key->block.pause_end <= now_us);
    key->use = use;
    key->told_at_us = claim->told.at;
    key->epoch = sent->epoch;
    key->group = (uint16_t)sent->group;
    if (sent->script.op == RATION_RESET && !sent->is_late)
        key->block = (rn_block){0};
    follow_block(key, claim, now_us);
    if (!sent->is_late) {
        const rn_limit *limit = claim->limit;
        int64_t time_us = sent->script.now >= 0 ? now_us : claim->told.at;
        rn_known_key_note_limit(key, limit, time_us);
        key->has_book = rn_reserves(claim->annex);
        if (claim->ledger)
            rn_known_key_note_ledger(&backlog->keys, key, claim->ledger,
                                     rn_window_at(limit, time_us), now_us);
        key->fullness =
            claim->told.room && !claim->reason
                ? (uint8_t)((double)use.units / (double)limit->burst * (RN_EXHAUSTED - 1))
                : RN_EXHAUSTED;
    }
    if (!rn_is_rate(claim->algorithm))
        follow_holds(backlog, key, &sent->script, claim, now_us);
    if (is_news && !key->arrears && backlog->links.copies->is_saved)
        rn_copy_renew(backlog, key, now_us);
    rn_arrears *arrears = sent->is_late ? NULL : key->arrears;
    rn_known_key_unlock(key, segment);
    if (arrears && sent->script.op == RATION_RESET)
        rn_share_forget(backlog, arrears);
    else if (arrears &&
             (sent->script.op == RATION_CHECK ? claim->charged
                                              : sent->script.op == RATION_PEEK && !claim->reason))
        allow_for_arrears(arrears, claim, now_us);
}

static void after(void *context, rn_remote_job *sent)
{
    standby *self = context;
    const rn_script_job *job = &sent->script;
    int64_t now_us = job->now >= 0 ? job->now : rn_backlog_now_us(&self->backlog);
    bool has_failed = false;
    for (size_t i = 0; i < job->claim_count; i++) {
        if (!job->claims[i]->failed && rn_script_claim_has_counter(job->claims[i]))
            remember(&self->backlog, sent, job->claims[i], now_us);
        has_failed |= job->claims[i]->failed;
    }
    if (job->claim_count && job->claims[0]->memo)
        rn_repeats_after(&self->backlog, job, sent->epoch, now_us);
    else if (has_failed)
        rn_share_decide(&self->backlog, job);
    if (self->backlog.arrears.length)
        tick_after(self, TICK_MS);
}

/* ---- Life ---- */

static void stop(void *context)
{
    standby *self = context;
    self->is_stopping = true;
    uv_close((uv_handle_t *)&self->ticker, NULL);
    send_some(&self->backlog, SIZE_MAX, SIZE_MAX);
}

static size_t free_standby(void *context)
{
    standby *self = context;
    bool is_saved = self->backlog.links.copies->is_saved && self->has_recalled;
    size_t unwritten = is_saved ? 0 : self->backlog.arrears.length;
    if (is_saved)
        rn_copies_make_all(&self->backlog);
    for (rn_arrears *arrears; (arrears = g_queue_peek_head(&self->backlog.arrears));)
        rn_share_forget(&self->backlog, arrears);
    rn_known_keys_destroy(&self->backlog.keys);
    g_free(self);
    return unwritten;
}

static void start(void *context)
{
    standby *self = context;
    uv_timer_init(rn_remote_loop(self->backlog.remote), &self->ticker);
    self->ticker.data = self;
    rn_remote_watch(self->backlog.remote,
                    (rn_remote_watcher){before, after, note_loss, stop, free_standby, self});
}

static void recall(void *context)
{
    standby *self = context;
    self->has_recalled = true;
    if (rn_copies_recall(&self->backlog))
        note_loss(self); /* there may have been one */
}

rn_standby *rn_standby_attach(rn_remote *remote, rn_memory *memory, rn_clock *clock,
                              rn_standby_links links)
{
    standby *self = g_new(standby, 1);
    *self = (standby){{remote, clock, .links = links, .confirmed = go_on},
                      .start = {.run = start, .context = self},
                      .recall = {.run = recall, .context = self}};
    if (!rn_known_keys_init(&self->backlog.keys, memory)) {
        g_free(self);
        return NULL;
    }
    rn_remote_post(remote, &self->start);
    return self;
}

void rn_standby_recall(rn_standby *self)
{
    rn_remote_post(self->backlog.remote, &self->recall);
}
