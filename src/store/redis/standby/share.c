#include "store/redis/standby/share.h"

#include "core/algorithm/vote.h"
#include "store/redis/standby/annexes.h"

static void cancel(const rn_turn *self, bool only_blocks)
{
    for (GList *link = self->arrears->writes.head; link;) {
        rn_write *write = link->data;
        link = link->next;
        if (write->is_only_kept ||
            (!only_blocks && !write->is_sent && rn_write_keep_for_ledger(self->key, write)))
            continue;
        write->is_void |= only_blocks
                              ? write->mend == RN_MEND_BLOCK && write->op != RATION_PAUSE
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

static void reset(const rn_turn *self)
{
    rn_known_key *key = self->key;
    cancel(self, false);
    int64_t until_us =
        self->now_us + 2 * self->share.period + self->share.hold_for + self->claim->block_for;
    rn_write write = {RATION_RESET,
                      RN_MEND_RESET,
                      .amount = key->use,
                      .at_us = self->now_us,
                      .other_us = MAX(self->now_us + self->claim->block_for,
                                      MAX(key->block_ends_us, key->block.pause_end)),
                      .counts_until_us = MAX(until_us, rn_known_key_closed_until(key))};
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
    key->block = (rn_block){0};
    rn_known_key_drop_holds(&self->backlog->keys, key);
    rn_arrears_drop_share(self->backlog, self->arrears);
    rn_turn_answer(self, rn_turn_ask(self, &self->share, RATION_REPORT, 0, NULL));
}

static void start_block(const rn_turn *self)
{
    rn_script_claim *claim = self->claim;
    if (claim->reason != RATION_REASON_LIMIT || !claim->block_for || self->job->starts_no_block ||
        claim->outcome.retry_after == RATION_NEVER || rn_turn_is_refilling(self))
        return;
    rn_known_key *key = self->key;
    const rn_growth *growth = claim->annex ? claim->annex->growth : NULL;
    int64_t length = growth ? rn_block_grow(&key->block, growth, self->now_us) : claim->block_for;
    key->block_ends_us = self->now_us + length;
    rn_add_block(&claim->outcome, claim->reason, length);
    rn_arrears_add(self->arrears,
                   (rn_write){RATION_REPORT, RN_MEND_BLOCK, .amount.until_us = key->block_ends_us,
                              .counts_until_us = key->block.forgiven_at});
}

/* The write takes the pause from the key when it is sent. */
static void pause_key(const rn_turn *self)
{
    const rn_script_claim *claim = self->claim;
    rn_block *block = &self->key->block;
    if (!claim->annex || !claim->annex->pause.end)
        return;
    rn_block_add_pause(block, rn_pause_until(self->algorithm, claim->limit,
                                             self->now_us + claim->annex->pause.end));
    rn_write *last = g_queue_peek_tail(&self->arrears->writes);
    if (last && last->op == RATION_PAUSE && !last->is_sent)
        last->counts_until_us = rn_block_kept_until(block, 0);
    else
        rn_arrears_add(self->arrears, (rn_write){RATION_PAUSE, RN_MEND_BLOCK,
                                                 .counts_until_us = rn_block_kept_until(block, 0)});
    rn_turn_answer(self, rn_turn_ask(self, &self->share, RATION_REPORT, 0, NULL));
}

/* The charge may have been made in Redis, by a call that was answered. */
static void owe_undo(const rn_turn *self)
{
    const rn_script_claim *claim = self->claim;
    if (self->algorithm->names_entries) {
        rn_turn_release(self);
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
static void overdraw(const rn_turn *self)
{
    rn_script_claim *claim = self->claim;
    rn_script_claim spent = *claim;
    spent.annex = NULL;
    spent.cost = rn_overdraft_units(self->algorithm, &self->share, &self->arrears->share,
                                    self->now_us, claim->cost, rn_backlog_jumps(self->backlog));
    claim->overdrew = true;
    claim->overdrawn = spent.cost;
    if (spent.cost == 0)
        return;
    rn_turn charging = *self;
    charging.claim = &spent;
    rn_turn_charge(&charging, RATION_CHARGE);
    ration_reason reason = claim->reason;
    rn_turn_answer(self, rn_turn_ask(self, &self->share, reason ? RATION_PEEK : RATION_REPORT,
                                     claim->cost, NULL));
    claim->reason = reason;
}

static void commit(const rn_turn *self, bool allowed)
{
    rn_script_claim *claim = self->claim;
    ration_op op = self->job->op;
    bool passes = allowed && !claim->reason && !claim->peeks;
    if (self->job->undo) {
        owe_undo(self);
        return;
    }
    uint64_t used = claim->annex ? rn_turn_ask(self, &self->share, RATION_PEEK, 0, NULL).used : 0;
    if (rn_can_expire(op) && rn_reserves(claim->annex)) {
        rn_turn_return_reservation(self);
    } else if (op == RATION_CHARGE || (op == RATION_CHECK && passes)) {
        rn_turn_charge(self, claim->standby == RN_STANDBY_ALLOWS ? RATION_CHARGE : op);
    } else if (op == RATION_CHECK && !claim->peeks) {
        start_block(self);
        if (rn_overdraws(claim->overdraft, claim->reason, allowed))
            overdraw(self);
    } else if (rn_operation_of(op)->frees_slots ||
               (op == RATION_REFUND && self->algorithm->counts_values)) {
        rn_turn_release(self);
    } else if (op == RATION_REFUND) {
        rn_turn_answer(self, rn_turn_ask(self, &self->share, op, claim->cost, NULL));
        rn_turn_owe_refund(self, claim->cost);
    } else if (op == RATION_RENEW) {
        rn_turn_renew_hold(self);
    } else if (op == RATION_PAUSE) {
        pause_key(self);
    } else if (op == RATION_RESET) {
        reset(self);
    }
    rn_turn_follow(self, used);
    claim->failed = false;
    claim->stood_in = true;
}

/* A claim on a ledger alone is always allowed, and only leaves its units to be written. */
static void record(rn_backlog *backlog, const rn_script_job *job, rn_script_claim *claim,
                   bool allowed)
{
    bool charges = job->op == RATION_CHARGE || (job->op == RATION_CHECK && allowed);
    rn_turn self;
    if (claim->ledger->action != RN_LEDGER_RECORD || !rn_turn_begin(&self, backlog, job, claim))
        return;
    const rn_reserve_terms *reserve = rn_reserves(claim->annex) ? &claim->annex->reserve : NULL;
    bool has_ticket = reserve && reserve->name && !job->undo && (charges || rn_can_expire(job->op));
    if (self.key->ledger &&
        (has_ticket || (claim->cost && (charges || job->op == RATION_REFUND)))) {
        int64_t skew_us = rn_backlog_skew_us(backlog),
                until_us = self.key->ledger->window.end - skew_us;
        rn_write write = {
            charges ? RATION_CHARGE : job->op, .amount = {claim->cost, .until_us = until_us},
            .joins_until_us = INT64_MAX, .counts_until_us = until_us + claim->ledger->keep_us,
            .is_only_kept = true};
        if (has_ticket) {
            write.reservation.name = reserve->name;
            write.reservation.estimate = claim->cost;
            write.at_us = self.now_us + skew_us;
            write.other_us = self.now_us + reserve->hold_for;
        }
        rn_arrears_add(self.arrears, write);
    }
    claim->failed = !self.key->ledger;
    claim->stood_in = !claim->failed;
    claim->charged = charges;
    claim->charged_at = self.now_us;
    rn_arrears_close(backlog, self.arrears);
}

/* False, having changed nothing, if the claim is to stay unanswered. */
static bool judge(rn_turn *self, rn_backlog *backlog, const rn_script_job *job,
                  rn_script_claim *claim, bool is_final)
{
    bool may_deny = rn_may_deny(job->op);
    claim->charged = claim->overdrew = false;
    claim->extra = 0;
    if (!claim->standby || (may_deny && claim->standby == RN_STANDBY_RECORDS) ||
        !rn_turn_begin(self, backlog, job, claim))
        return false;
    if (!rn_turn_start_share(self) || !rn_turn_reserve(self, &self->share)) {
        rn_arrears_close(backlog, self->arrears);
        return false;
    }
    if (job->undo)
        return true;
    bool is_own = self->algorithm->counts_values && claim->limit->count &&
                  rn_known_key_held(self->key, self->hold, self->now_us);
    rn_turn_answer(self, rn_turn_ask(self, &self->share,
                                     may_deny && !is_own ? RATION_PEEK : RATION_REPORT, claim->cost,
                                     self->hold));
    if (may_deny)
        rn_turn_judge_share(self, is_final);
    return true;
}

/* Each claim is judged twice, so that only one key is pinned at a time. */
bool rn_share_decide(rn_backlog *backlog, const rn_script_job *job)
{
    rn_vote vote = {.is_denied = job->vetoed};
    rn_turn self;
    for (size_t i = 0; job->op == RATION_CHECK && job->claim_count > 1 && i < job->claim_count;
         i++) {
        rn_script_claim *claim = job->claims[i];
        if (!rn_script_claim_has_counter(claim))
            continue;
        if (claim->failed && judge(&self, backlog, job, claim, false))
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
        } else if (judge(&self, backlog, job, claim, true)) {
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
    rn_turn self;
    if (!rn_script_claim_has_counter(claim)) {
        record(backlog, job, claim, true);
        return;
    }
    claim->failed = !rn_turn_begin(&self, backlog, job, claim);
    if (claim->failed)
        return;
    rn_turn_start_share(&self);
    uint64_t used = rn_turn_ask(&self, &self.share, RATION_PEEK, 0, NULL).used;
    claim->charged = claim->overdrew = false;
    if (self.algorithm->names_entries) {
        rn_turn_release(&self);
    } else if (!rn_turn_undo_reservation(&self) &&
               (self.now_us < receipt.drained_at || claim->standby == RN_STANDBY_ALLOWS)) {
        self.algorithm->undo(&self.share, &self.arrears->share,
                             &(rn_ask){.now = self.now_us, .jumps = rn_backlog_jumps(backlog)},
                             &receipt);
        rn_turn_owe_refund(&self, receipt.cost);
    }
    rn_turn_follow(&self, used);
    rn_outcome outcome = rn_turn_ask(&self, &self.share, RATION_REPORT, 0, NULL);
    if (rn_turn_blocked_for(&self) && outcome.remaining >= receipt.cost) {
        self.key->block_ends_us = 0;
        rn_block_shrink(&self.key->block);
        cancel(&self, true);
    }
    rn_turn_answer(&self, outcome);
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
