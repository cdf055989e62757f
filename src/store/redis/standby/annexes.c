#include "store/redis/standby/annexes.h"

static bool open_shares(const rn_turn *self, rn_fairness *fairness, bool adds)
{
    return rn_is_fair(self->claim->annex) &&
           rn_fairness_open(fairness, &self->claim->annex->fair, &self->share, self->claim->hash,
                            self->now_us, adds);
}

static void open_book(const rn_turn *self, rn_booking *booking)
{
    rn_booking_open(booking, &self->claim->annex->reserve, self->algorithm, self->claim->hash,
                    self->now_us);
}

void rn_turn_judge_share(const rn_turn *self, bool is_final)
{
    rn_script_claim *claim = self->claim;
    bool is_check = is_final && self->job->op == RATION_CHECK;
    rn_fairness fairness;
    if (claim->standby != RN_STANDBY_DECIDES || claim->reason > RATION_REASON_LIMIT ||
        !open_shares(self, &fairness, is_check))
        return;
    rn_outcome peeked = rn_turn_ask(self, &self->share, RATION_PEEK, claim->cost, NULL);
    rn_fairness_drain(&fairness, peeked.used);
    int64_t refused_for = rn_fairness_judge(&fairness, &peeked, claim->cost, is_check);
    rn_fairness_close(&fairness, &(rn_fair_step){RATION_PEEK, .used = peeked.used});
    if (refused_for) {
        claim->reason = RATION_REASON_LIMIT;
        claim->outcome.retry_after = claim->refill_us = refused_for;
        claim->outcome.remaining = 0;
    }
}

static void follow_in_book(const rn_turn *self, const rn_outcome *outcome)
{
    const rn_script_claim *claim = self->claim;
    rn_booking booking;
    open_book(self, &booking);
    if (claim->charged && self->job->op == RATION_CHECK && rn_booking_prepare(&booking))
        rn_booking_enter(&booking, &(rn_receipt){claim->cost, self->now_us,
                                                 self->now_us + outcome->reset_after});
    else if (claim->charged || claim->overdrew)
        rn_booking_note_charge(&booking, claim->overdrew ? claim->overdrawn : claim->cost);
    else if (!outcome->used && (self->job->op == RATION_REFUND || self->job->op == RATION_RESET))
        rn_booking_note_emptied(&booking);
    rn_booking_close(&booking);
}

void rn_turn_follow(const rn_turn *self, uint64_t used_before)
{
    if (!self->claim->annex)
        return;
    rn_outcome outcome = rn_turn_ask(self, &self->share, RATION_PEEK, 0, NULL);
    if (rn_reserves(self->claim->annex))
        follow_in_book(self, &outcome);
    rn_fair_step step = {self->job->undo ? RATION_RELEASE : self->job->op,
                         (int64_t)outcome.used - (int64_t)used_before, self->hold, outcome.used,
                         .gives_up = !self->claim->charged && !self->claim->reason};
    rn_fairness fairness;
    if (!open_shares(self, &fairness, step.change > 0))
        return;
    rn_fairness_drain(&fairness, used_before);
    rn_fairness_close(&fairness, &step);
}

/* The newest write of the claim's reservation for that operation, if it can still be changed. */
static rn_write *find_write(const rn_turn *self, ration_op op)
{
    for (GList *link = self->arrears->writes.tail; link; link = link->prev) {
        rn_write *write = link->data;
        if (write->reservation.name == self->claim->annex->reserve.name)
            return write->op == op && !write->was_sent ? write : NULL;
    }
    return NULL;
}

static void owe(const rn_turn *self)
{
    const rn_script_claim *claim = self->claim;
    int64_t until_us = self->now_us + claim->annex->reserve.hold_for;
    rn_write write = {self->job->op, .amount = {claim->cost, .until_us = until_us},
                      .other_us = until_us, .reservation.name = claim->annex->reserve.name};
    if (self->algorithm->follows_calendar)
        write.window = rn_window_at(claim->limit, self->now_us + rn_backlog_skew_us(self->backlog));
    rn_arrears_add(self->arrears, write);
}

static void renew(const rn_turn *self)
{
    rn_write *write = find_write(self, RATION_CHARGE);
    write = write ? write : find_write(self, RATION_RENEW);
    if (!write) {
        owe(self);
        return;
    }
    write->other_us = self->now_us + self->claim->annex->reserve.hold_for;
    write->counts_until_us = MAX(write->counts_until_us, write->other_us);
}

static void take_back(const rn_turn *self, const rn_settlement *settlement)
{
    rn_state *state = &self->arrears->share;
    const rn_pause pause = rn_pause_of(&self->key->block);
    if (settlement->is_void || !settlement->receipt.cost)
        return;
    if (!self->algorithm->settle)
        self->algorithm->undo(
            &self->share, state,
            &(rn_ask){.now = self->now_us, .jumps = rn_backlog_jumps(self->backlog)},
            &settlement->receipt);
    else if (self->now_us < pause.end || settlement->receipt.at >= pause.end)
        self->algorithm->settle(&self->share, state, self->now_us, &settlement->receipt,
                                settlement->kept);
}

/* A charge that Redis cannot have yet is written as it turned out, with no reservation. False if
 * there is none such. */
static bool rewrite(const rn_turn *self, uint64_t cost)
{
    rn_write *write = find_write(self, RATION_CHARGE);
    if (!write)
        return false;
    if (self->algorithm->is_bucket && cost < write->amount.units)
        write->amount.fade_us =
            (int64_t)((rn_wide)(uint64_t)write->amount.fade_us * cost / write->amount.units);
    write->amount.units = MIN(write->amount.units, cost);
    write->reservation.name = write->reservation.estimate = 0;
    rn_arrears_join(self->backlog, self->arrears, write);
    return true;
}

static void settle(const rn_turn *self, rn_booking *booking, const rn_reservation *found)
{
    rn_script_claim excess = *self->claim;
    rn_settlement settlement = rn_booking_spend(booking, found, excess.cost);
    take_back(self, &settlement);
    bool is_rewritten = rewrite(self, excess.cost);
    excess.cost = (uint64_t)rn_excess(excess.cost, found->estimate);
    rn_booking_note_charge(booking, excess.cost);
    rn_turn charging = *self;
    charging.claim = &excess;
    if (is_rewritten) {
        rn_turn_charge(&charging, RATION_CHARGE);
        return;
    }
    rn_turn_ask(self, &self->share, RATION_CHARGE, excess.cost, NULL);
    owe(self);
}

/* Only Redis can tell what there is to give back, but an excess counts at once. */
static void settle_unknown(const rn_turn *self, rn_booking *booking)
{
    uint64_t excess = (uint64_t)rn_excess(self->claim->cost, self->claim->annex->reserve.estimate);
    rn_turn_ask(self, &self->share, RATION_CHARGE, excess, NULL);
    rn_booking_note_charge(booking, excess);
    owe(self);
}

void rn_turn_return_reservation(const rn_turn *self)
{
    rn_booking booking;
    rn_reservation found;
    open_book(self, &booking);
    bool is_own = rn_booking_find(&booking, &found);
    bool is_spent = !is_own && rn_booking_is_marked(&booking);
    if (is_own && self->job->op == RATION_RENEW)
        rn_booking_renew(&booking);
    if (!is_spent && self->job->op == RATION_RENEW) {
        renew(self);
    } else if (!is_spent) {
        if (is_own)
            settle(self, &booking, &found);
        else
            settle_unknown(self, &booking);
        rn_booking_mark(&booking);
    }
    rn_booking_close(&booking);
    rn_turn_answer(self, rn_turn_ask(self, &self->share, RATION_REPORT, 0, NULL));
    self->claim->reason = is_spent ? RATION_REASON_EXPIRED : RATION_REASON_NONE;
}

bool rn_turn_undo_reservation(const rn_turn *self)
{
    if (!rn_reserves(self->claim->annex) || !find_write(self, RATION_CHARGE))
        return false;
    rn_booking booking;
    rn_reservation found;
    open_book(self, &booking);
    if (rn_booking_find(&booking, &found)) {
        rn_settlement settlement = rn_booking_spend(&booking, &found, 0);
        take_back(self, &settlement);
    }
    rn_booking_close(&booking);
    return rewrite(self, 0);
}
