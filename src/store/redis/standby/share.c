#include "store/redis/standby/share.h"

#include "core/algorithm/vote.h"

#define RETRY_US G_USEC_PER_SEC /* by when Redis has been tried again */

/* Charges that end within this part of a period are written as one, which bounds a log's writes. */
#define JOINED_PARTS 64

/* One claim, while it is being answered. */
typedef struct turn {
    rn_backlog *backlog;
    const rn_script_job *job;
    rn_script_claim *claim;
    rn_known_key *key;
    rn_arrears *arrears;
    const rn_algorithm *algorithm;
    rn_limit share;
    int64_t now_us;
    unsigned node_count;
} turn;

static const rn_hold_id seed_hold;

static bool begin(turn *self, rn_backlog *backlog, const rn_script_job *job, rn_script_claim *claim)
{
    int64_t now_us = job->now >= 0 ? job->now : rn_backlog_now_us(backlog);
    rn_arrears *arrears = rn_arrears_open(backlog, claim, now_us);
    if (!arrears)
        return false;
    *self = (turn){backlog,       job,
                   claim,         arrears->key,
                   arrears,       rn_algorithms[claim->algorithm],
                   *claim->limit, .now_us = MAX(now_us, arrears->share.at)};
    self->node_count =
        arrears->node_count ? arrears->node_count : rn_remote_node_count(backlog->remote);
    self->share.count = (uint64_t)rn_divide_up(self->share.count, self->node_count);
    self->share.burst = (uint64_t)rn_divide_up(self->share.burst, self->node_count);
    int64_t time_us = now_us + rn_backlog_skew_us(backlog);
    if (rn_script_claim_has_counter(claim) && claim->limit->anchor_varies && job->now < 0 &&
        self->key->told_at_us < rn_window_at(claim->limit, time_us).start)
        self->key->use = (rn_amount){0}; /* a new anchor has closed its window */
    if (rn_script_claim_has_counter(claim))
        rn_known_key_note_limit(self->key, claim->limit, time_us);
    else if (!self->key->period_us)
        self->key->period_us = claim->limit->period;
    if (claim->ledger)
        rn_known_key_note_ledger(&backlog->keys, self->key, claim->ledger,
                                 rn_window_at(claim->limit, time_us), now_us);
    return true;
}

static bool reserve(const turn *self, const rn_limit *limit)
{
    rn_known_keys *keys = &self->backlog->keys;
    const rn_algorithm *algorithm = self->algorithm;
    for (int tries = 0; algorithm->reserve && tries < 2; tries++) {
        if (algorithm->reserve(limit, &self->arrears->share, self->now_us, &keys->table->account))
            return true;
        rn_known_keys_thin(keys, self->now_us);
    }
    return !algorithm->needs_reserve;
}

static rn_outcome ask(const turn *self, const rn_limit *limit, ration_op op, uint64_t cost,
                      const rn_hold_id *hold)
{
    rn_outcome outcome;
    self->algorithm->decide(
        limit, &self->arrears->share,
        &(rn_ask){op, false, self->now_us, cost, hold, rn_backlog_jumps(self->backlog)}, &outcome);
    return outcome;
}

static bool charge_until(const turn *self, uint64_t units, int64_t until_us, const rn_hold_id *hold)
{
    rn_limit limit = self->share;
    if (self->algorithm->holds_slots)
        limit.hold_for = until_us - self->now_us;
    else if (self->algorithm->list)
        limit.period = MIN(limit.period, until_us - self->now_us);
    if (units == 0)
        return true;
    if (!reserve(self, &limit))
        return false;
    ask(self, &limit, RATION_CHARGE, units, hold);
    return true;
}

/* The seed comes back when the use that it stands for does. */
static bool charge_seed(const turn *self, uint64_t seed)
{
    self->arrears->seed = self->key->use.until_us > self->now_us ? seed : 0;
    return charge_until(self, self->arrears->seed, self->key->use.until_us, &seed_hold);
}

/* Starts the share with as much in use as leaves this node its part of what was left. */
static bool start_share(const turn *self)
{
    if (self->arrears->node_count)
        return true;
    unsigned node_count = self->node_count;
    uint64_t used = rn_amount_at(self->key->use, self->now_us);
    uint64_t size = self->claim->limit->burst;
    uint64_t seed = used > size
                        ? self->share.burst + (used - size) / node_count
                        : self->share.burst - (uint64_t)rn_divide_up(size - used, node_count);
    if (!charge_seed(self, seed))
        return false;
    /* An earlier process has granted these, and they came with its copy. */
    for (const GList *link = self->arrears->writes.head; link; link = link->next) {
        const rn_write *write = link->data;
        if (write->op == RATION_CHARGE && !write->is_only_kept &&
            (!write->mend || write->mend == RN_MEND_ADD_HOLD))
            charge_until(self, rn_amount_at(write->amount, self->now_us), write->amount.until_us,
                         &write->hold);
    }
    self->arrears->node_count = node_count;
    return true;
}

static int64_t blocked_for(const turn *self)
{
    return self->claim->block_for ? MAX(self->key->block_ends_us - self->now_us, 0) : 0;
}

/* What Redis told, and what the share has counted beyond the seed that stands for that. */
static uint64_t whole_use(const turn *self, uint64_t share_used)
{
    rn_amount seed = self->key->use;
    seed.units = self->arrears->seed;
    return (uint64_t)rn_excess((rn_wide)rn_amount_at(self->key->use, self->now_us) + share_used,
                               rn_amount_at(seed, self->now_us));
}

static void answer(const turn *self, rn_outcome outcome)
{
    rn_script_claim *claim = self->claim;
    bool may_deny = rn_may_deny(self->job->op);
    bool never_fits = rn_never_fits(claim->limit, claim->cost);
    outcome.used = whole_use(self, outcome.used);
    if (claim->standby == RN_STANDBY_ALLOWS && !(may_deny && never_fits))
        outcome = (rn_outcome){.remaining = claim->limit->burst, .used = outcome.used};
    claim->reason = may_deny && blocked_for(self) ? RATION_REASON_BLOCKED : rn_reason_of(&outcome);
    if (outcome.retry_after == RATION_NEVER && !never_fits) { /* too large only for the share */
        claim->reason = blocked_for(self) ? RATION_REASON_BLOCKED : RATION_REASON_STORE;
        outcome = (rn_outcome){.retry_after = RETRY_US};
    }
    bool knows_refill = self->algorithm->refill_after && self->share.count && !blocked_for(self) &&
                        outcome.remaining < self->share.burst;
    int64_t refill_us =
        knows_refill ? self->algorithm->refill_after(&self->share, self->job->op, &outcome) : 0;
    rn_add_block(&outcome, claim->reason, blocked_for(self));
    claim->refill_us = refill_us;
    claim->outcome = outcome;
}

/* ---- What each operation changes, and leaves to be written ---- */

static void charge(const turn *self, ration_op op)
{
    rn_script_claim *claim = self->claim;
    rn_outcome outcome = ask(self, &self->share, op, claim->cost, &self->job->hold);
    answer(self, outcome);
    claim->reason = RATION_REASON_NONE;
    claim->charged = true;
    claim->charged_at = self->now_us;
    if (claim->cost == 0)
        return;

    const rn_limit *share = &self->share;
    rn_write write = {RATION_CHARGE,
                      .amount = {claim->cost, .until_us = self->now_us + outcome.reset_after}};
    write.joins_until_us = write.amount.until_us + share->period / JOINED_PARTS;
    if (self->algorithm->holds_slots) {
        write.mend = RN_MEND_ADD_HOLD;
        write.hold = self->job->hold;
        write.amount.until_us = self->now_us + share->hold_for;
    } else if (self->algorithm->is_bucket) {
        write.amount.fade_us =
            share->count ? (int64_t)RN_MIN(rn_divide((rn_wide)claim->cost * (uint64_t)share->period,
                                                     share->count),
                                           (rn_wide)share->longest_wait)
                         : 0;
        write.joins_until_us = INT64_MAX;
    } else if (self->algorithm->scales_use) {
        write.amount.fade_us = share->period;
    }
    rn_arrears_add(self->arrears, write);
}

/* The newest charges that Redis cannot have yet are simply not written. */
static void owe_refund(const turn *self, uint64_t units)
{
    for (rn_write *last; units && (last = g_queue_peek_tail(&self->arrears->writes)) &&
                         last->op == RATION_CHARGE && !last->mend && !last->was_sent &&
                         !last->is_only_kept &&
                         (!self->key->ledger || last->amount.until_us > self->now_us);) {
        uint64_t cancelled = MIN(units, last->amount.units);
        units -= cancelled;
        last->amount.fade_us = self->algorithm->is_bucket ? 0 : last->amount.fade_us;
        if ((last->amount.units -= cancelled) == 0)
            rn_arrears_remove(self->backlog, self->arrears, last);
    }
    if (units == 0)
        return;
    /* A refund comes out of the window that it was made in. */
    const rn_limit *limit = &self->share;
    int64_t until_us = self->now_us + limit->period;
    int64_t skew_us = rn_backlog_skew_us(self->backlog);
    if (!self->algorithm->is_bucket && !self->algorithm->list)
        until_us = rn_window_at(limit, self->now_us + skew_us).end - skew_us;
    rn_arrears_add(self->arrears,
                   (rn_write){RATION_REFUND, .amount = {units, .until_us = until_us},
                              .joins_until_us = until_us + limit->period / JOINED_PARTS});
}

static void release(const turn *self)
{
    const rn_hold_id *hold = &self->job->hold;
    uint64_t freed = rn_known_key_free_hold(self->key, hold, self->now_us);
    if (freed) {
        self->key->use.units -= MIN(self->key->use.units, freed);
        ask(self, &self->share, RATION_RELEASE, 0, &seed_hold);
        charge_seed(self, (uint64_t)rn_excess(self->arrears->seed, freed));
    }
    answer(self, ask(self, &self->share, RATION_RELEASE, 0, hold));
    for (GList *link = self->arrears->writes.tail; link; link = link->prev) {
        rn_write *write = link->data;
        if (memcmp(&write->hold, hold, sizeof *hold) != 0)
            continue;
        if (write->mend == RN_MEND_ADD_HOLD && !write->was_sent)
            rn_arrears_remove(self->backlog, self->arrears, write);
        else if (write->op != RATION_RELEASE)
            break;
        return;
    }
    int64_t until_us = MAX(self->now_us + self->share.hold_for, self->key->use.until_us);
    rn_arrears_add(self->arrears,
                   (rn_write){RATION_RELEASE, .amount.until_us = until_us, .hold = *hold});
}

static void cancel(const turn *self, bool only_blocks)
{
    for (GList *link = self->arrears->writes.head; link;) {
        rn_write *write = link->data;
        link = link->next;
        if (write->is_only_kept ||
            (!only_blocks && !write->is_sent && rn_write_keep_for_ledger(self->key, write)))
            continue;
        write->is_void |= only_blocks
                              ? write->mend == RN_MEND_BLOCK
                              : write->mend != RN_MEND_PUT_BACK && write->mend != RN_MEND_RESET &&
                                    write->op != RATION_RELEASE;
        if (write->is_void && !write->is_sent)
            rn_arrears_remove(self->backlog, self->arrears, write);
    }
}

/* Ahead of a reset, they would make it look as if others had used the key since. */
static void put_releases_last(GQueue *writes)
{
    GList *link = writes->head;
    for (guint left = writes->length; left > 0; left--) {
        rn_write *write = link->data;
        link = link->next;
        if (write->op == RATION_RELEASE) {
            g_queue_unlink(writes, &write->link);
            g_queue_push_tail_link(writes, &write->link);
        }
    }
}

static void reset(const turn *self)
{
    rn_known_key *key = self->key;
    cancel(self, false);
    int64_t until_us =
        self->now_us + 2 * self->share.period + self->share.hold_for + self->claim->block_for;
    rn_write write = {RATION_RESET,
                      RN_MEND_RESET,
                      .amount = key->use,
                      .at_us = self->now_us,
                      .other_us = self->now_us + self->claim->block_for,
                      .counts_until_us = until_us};
    GList *link = self->arrears->writes.tail;
    while (link && ((rn_write *)link->data)->op == RATION_RELEASE)
        link = link->prev;
    rn_write *last = link ? link->data : NULL;
    if (last && last->mend == RN_MEND_RESET && !last->is_sent) {
        write.amount = key->use.units ? key->use : last->amount;
        rn_arrears_remove(self->backlog, self->arrears, last);
    }
    rn_arrears_add(self->arrears, write);
    put_releases_last(&self->arrears->writes);
    key->use = (rn_amount){0};
    key->block_ends_us = 0;
    rn_known_key_drop_holds(&self->backlog->keys, key);
    rn_arrears_drop_share(self->backlog, self->arrears);
    answer(self, ask(self, &self->share, RATION_REPORT, 0, NULL));
}

static void start_block(const turn *self)
{
    rn_script_claim *claim = self->claim;
    if (claim->reason != RATION_REASON_LIMIT || !claim->block_for || self->job->starts_no_block ||
        claim->outcome.retry_after == RATION_NEVER)
        return;
    self->key->block_ends_us = self->now_us + claim->block_for;
    rn_add_block(&claim->outcome, claim->reason, claim->block_for);
    rn_arrears_add(self->arrears, (rn_write){RATION_REPORT, RN_MEND_BLOCK,
                                             .amount.until_us = self->key->block_ends_us});
}

/* The charge may have been made in Redis, by a call that was answered. */
static void owe_undo(const turn *self)
{
    const rn_script_claim *claim = self->claim;
    if (self->algorithm->holds_slots) {
        release(self);
        return;
    }
    rn_arrears_add(
        self->arrears,
        (rn_write){RATION_REFUND, .is_undo = true,
                   .amount = {claim->cost, .until_us = self->now_us + claim->outcome.reset_after},
                   .at_us = claim->charged_at,
                   .other_us = claim->charged_at + claim->outcome.reset_after});
}

/* It is written later as any charge is. */
static void overdraw(const turn *self)
{
    rn_script_claim *claim = self->claim;
    rn_script_claim spent = *claim;
    spent.cost = rn_overdraft_units(self->algorithm, &self->share, &self->arrears->share,
                                    self->now_us, claim->cost, rn_backlog_jumps(self->backlog));
    claim->overdrew = true;
    claim->overdrawn = spent.cost;
    if (spent.cost == 0)
        return;
    turn charging = *self;
    charging.claim = &spent;
    charge(&charging, RATION_CHARGE);
    ration_reason reason = claim->reason;
    answer(self, ask(self, &self->share, reason ? RATION_PEEK : RATION_REPORT, claim->cost, NULL));
    claim->reason = reason;
}

static void commit(const turn *self, bool allowed)
{
    rn_script_claim *claim = self->claim;
    ration_op op = self->job->op;
    bool passes = allowed && !claim->reason && !claim->peeks;
    if (self->job->undo) {
        owe_undo(self);
        return;
    }
    if (op == RATION_CHARGE || (op == RATION_CHECK && passes)) {
        charge(self, claim->standby == RN_STANDBY_ALLOWS ? RATION_CHARGE : op);
    } else if (op == RATION_CHECK && !claim->peeks) {
        start_block(self);
        if (rn_overdraws(claim->overdraft, claim->reason, allowed))
            overdraw(self);
    } else if (op == RATION_REFUND) {
        answer(self, ask(self, &self->share, op, claim->cost, NULL));
        owe_refund(self, claim->cost);
    } else if (op == RATION_RELEASE) {
        release(self);
    } else if (op == RATION_RESET) {
        reset(self);
    }
    claim->failed = false;
    claim->stood_in = true;
}

/* A claim on a ledger alone is always allowed, and only leaves its units to be written. */
static void record(rn_backlog *backlog, const rn_script_job *job, rn_script_claim *claim,
                   bool allowed)
{
    bool charges = job->op == RATION_CHARGE || (job->op == RATION_CHECK && allowed);
    turn self;
    if (claim->ledger->action != RN_LEDGER_RECORD || !begin(&self, backlog, job, claim))
        return;
    if (self.key->ledger && claim->cost && (charges || job->op == RATION_REFUND)) {
        int64_t until_us = self.key->ledger->window.end - rn_backlog_skew_us(backlog);
        rn_arrears_add(
            self.arrears,
            (rn_write){charges ? RATION_CHARGE : RATION_REFUND,
                       .amount = {claim->cost, .until_us = until_us}, .joins_until_us = INT64_MAX,
                       .counts_until_us = until_us + claim->ledger->keep_us, .is_only_kept = true});
    }
    claim->failed = !self.key->ledger;
    claim->stood_in = !claim->failed;
    claim->charged = charges;
    claim->charged_at = self.now_us;
    rn_arrears_close(backlog, self.arrears);
}

/* False, having changed nothing, if the claim is to stay unanswered. */
static bool judge(turn *self, rn_backlog *backlog, const rn_script_job *job, rn_script_claim *claim)
{
    bool may_deny = rn_may_deny(job->op);
    claim->charged = claim->overdrew = false;
    claim->extra = 0;
    if (!claim->standby || (may_deny && claim->standby == RN_STANDBY_RECORDS) ||
        !begin(self, backlog, job, claim))
        return false;
    if (!start_share(self) || !reserve(self, &self->share)) {
        rn_arrears_close(backlog, self->arrears);
        return false;
    }
    if (!job->undo)
        answer(self,
               ask(self, &self->share, may_deny ? RATION_PEEK : RATION_REPORT, claim->cost, NULL));
    return true;
}

/* Each claim is judged twice, so that only one key is pinned at a time. */
bool rn_share_decide(rn_backlog *backlog, const rn_script_job *job)
{
    rn_vote vote = {.is_denied = job->vetoed};
    turn self;
    for (size_t i = 0; job->op == RATION_CHECK && job->claim_count > 1 && i < job->claim_count;
         i++) {
        rn_script_claim *claim = job->claims[i];
        if (!rn_script_claim_has_counter(claim))
            continue;
        if (claim->failed && judge(&self, backlog, job, claim))
            rn_arrears_close(backlog, self.arrears);
        else if (claim->failed)
            claim->reason =
                claim->standby == RN_STANDBY_ALLOWS ? RATION_REASON_NONE : RATION_REASON_STORE;
        rn_vote_add(&vote, claim->shadow, claim->any_of, claim->reason);
    }
    for (size_t i = 0; i < job->claim_count; i++) {
        rn_script_claim *claim = job->claims[i];
        if (!claim->failed || claim->memo)
            continue;
        if (!rn_script_claim_has_counter(claim)) {
            record(backlog, job, claim, rn_vote_allows(vote));
        } else if (judge(&self, backlog, job, claim)) {
            commit(&self, rn_vote_allows(vote));
            rn_arrears_close(backlog, self.arrears);
        }
    }
    return rn_vote_allows(vote);
}

void rn_share_undo(rn_backlog *backlog, const rn_script_job *job, rn_script_claim *claim)
{
    rn_receipt receipt = {claim->cost, claim->charged_at,
                          claim->charged_at + claim->outcome.reset_after};
    turn self;
    if (!rn_script_claim_has_counter(claim)) {
        record(backlog, job, claim, true);
        return;
    }
    claim->failed = !begin(&self, backlog, job, claim);
    if (claim->failed)
        return;
    start_share(&self);
    if (self.algorithm->holds_slots) {
        release(&self);
    } else if (self.now_us < receipt.drained_at || claim->standby == RN_STANDBY_ALLOWS) {
        self.algorithm->undo(&self.share, &self.arrears->share,
                             &(rn_ask){.now = self.now_us, .jumps = rn_backlog_jumps(backlog)},
                             &receipt);
        owe_refund(&self, receipt.cost);
    }
    rn_outcome outcome = ask(&self, &self.share, RATION_REPORT, 0, NULL);
    if (blocked_for(&self) && outcome.remaining >= receipt.cost) {
        self.key->block_ends_us = 0;
        cancel(&self, true);
    }
    answer(&self, outcome);
    rn_arrears_close(backlog, self.arrears);
}

void rn_share_forget(rn_backlog *backlog, rn_arrears *arrears)
{
    for (GList *link = arrears->writes.head; link;) {
        rn_write *write = link->data;
        link = link->next;
        if (!write->is_sent)
            rn_arrears_remove(backlog, arrears, write);
    }
    rn_arrears_close(backlog, arrears);
}
