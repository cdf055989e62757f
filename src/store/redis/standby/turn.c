#include "store/redis/standby/turn.h"

#define RETRY_US G_USEC_PER_SEC /* by when Redis has been tried again */

/* Charges that end within this part of a period are written as one, which bounds a log's writes. */
#define JOINED_PARTS 64

static const rn_hold_id seed_hold;

bool rn_turn_begin(rn_turn *self, rn_backlog *backlog, const rn_script_job *job,
                   rn_script_claim *claim)
{
    int64_t now_us = job->now >= 0 ? job->now : rn_backlog_now_us(backlog);
    rn_arrears *arrears = rn_arrears_open(backlog, claim, now_us);
    if (!arrears)
        return false;
    *self = (rn_turn){backlog,       job,
                      claim,         arrears->key,
                      arrears,       rn_algorithms[claim->algorithm],
                      *claim->limit, .now_us = MAX(now_us, arrears->share.at)};
    self->hold = rn_script_claim_hold(claim, &job->hold);
    self->key->has_book = rn_reserves(claim->annex);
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

bool rn_turn_reserve(const rn_turn *self, const rn_limit *limit)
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

rn_outcome rn_turn_ask(const rn_turn *self, const rn_limit *limit, ration_op op, uint64_t cost,
                       const rn_hold_id *hold)
{
    rn_outcome outcome;
    self->algorithm->decide(
        limit, &self->arrears->share,
        &(rn_ask){op, false, self->now_us, cost, hold, rn_backlog_jumps(self->backlog)}, &outcome);
    return outcome;
}

static bool charge_until(const rn_turn *self, uint64_t units, int64_t until_us,
                         const rn_hold_id *hold)
{
    rn_limit limit = self->share;
    if (self->algorithm->names_entries)
        limit.hold_for = until_us - self->now_us;
    else if (self->algorithm->list)
        limit.period = MIN(limit.period, until_us - self->now_us);
    if (units == 0)
        return true;
    if (!rn_turn_reserve(self, &limit))
        return false;
    rn_turn_ask(self, &limit, RATION_CHARGE, units, hold);
    return true;
}

/* The seed comes back when the use that it stands for does. */
static bool charge_seed(const rn_turn *self, uint64_t seed)
{
    self->arrears->seed = self->key->use.until_us > self->now_us ? seed : 0;
    return charge_until(self, self->arrears->seed, self->key->use.until_us, &seed_hold);
}

/* Starts the share with as much in use as leaves this node its part of what was left. */
static bool seed_share(const rn_turn *self)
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

bool rn_turn_is_refilling(const rn_turn *self)
{
    rn_pause pause = rn_pause_of(&self->key->block);
    return self->algorithm->resume && self->now_us >= pause.end &&
           self->now_us < pause.end + pause.refill;
}

bool rn_turn_start_share(const rn_turn *self)
{
    if (!seed_share(self))
        return false;
    if (rn_turn_is_refilling(self))
        self->algorithm->resume(&self->share, &self->arrears->share, self->now_us,
                                rn_pause_of(&self->key->block));
    return true;
}

int64_t rn_turn_blocked_for(const rn_turn *self)
{
    return self->claim->block_for ? MAX(self->key->block_ends_us - self->now_us, 0) : 0;
}

/* What Redis told, and what the share has counted beyond the seed that stands for that. */
static uint64_t whole_use(const rn_turn *self, uint64_t share_used)
{
    rn_amount seed = self->key->use;
    seed.units = self->arrears->seed;
    return (uint64_t)rn_excess((rn_wide)rn_amount_at(self->key->use, self->now_us) + share_used,
                               rn_amount_at(seed, self->now_us));
}

void rn_turn_answer(const rn_turn *self, rn_outcome outcome)
{
    rn_script_claim *claim = self->claim;
    bool may_deny = rn_may_deny(self->job->op);
    bool never_fits = rn_never_fits(claim->limit, claim->cost);
    outcome.used = whole_use(self, outcome.used);
    if (claim->standby == RN_STANDBY_ALLOWS && !(may_deny && never_fits))
        outcome = (rn_outcome){.remaining = claim->limit->burst, .used = outcome.used};
    claim->reason =
        may_deny && rn_turn_blocked_for(self) ? RATION_REASON_BLOCKED : rn_reason_of(&outcome);
    if (outcome.retry_after == RATION_NEVER && !never_fits) { /* too large only for the share */
        claim->reason = rn_turn_blocked_for(self) ? RATION_REASON_BLOCKED : RATION_REASON_STORE;
        outcome = (rn_outcome){.retry_after = RETRY_US};
    }
    bool is_paused = self->now_us < self->key->block.pause_end;
    if (may_deny && is_paused && claim->reason != RATION_REASON_BLOCKED)
        claim->reason = RATION_REASON_PAUSED;
    bool knows_refill = !is_paused && self->algorithm->refill_after && self->share.count &&
                        !rn_turn_blocked_for(self) && outcome.remaining < self->share.burst;
    int64_t refill_us =
        knows_refill ? self->algorithm->refill_after(&self->share, self->job->op, &outcome) : 0;
    rn_add_block(&outcome, claim->reason, rn_turn_blocked_for(self));
    if (is_paused)
        rn_add_pause(self->algorithm, &self->share, rn_pause_of(&self->key->block), self->now_us,
                     claim->cost, claim->reason, &outcome);
    claim->refill_us = refill_us;
    claim->outcome = outcome;
}

/* Returns its cost, or 0 if the key has no such hold of this node's. The seed stands for those. */
static uint64_t renew_own_hold(const rn_turn *self)
{
    rn_entry renewed = {self->now_us + self->share.hold_for,
                        rn_known_key_held(self->key, self->hold, self->now_us), self->hold};
    if (renewed.cost == 0)
        return 0;
    rn_known_key_add_hold(&self->backlog->keys, self->key, &renewed, self->now_us);
    self->key->use.until_us = MAX(self->key->use.until_us, renewed.expiry);
    rn_turn_ask(self, &self->share, RATION_RELEASE, 0, &seed_hold);
    charge_seed(self, self->arrears->seed);
    return renewed.cost;
}

/* For a hold that Redis may have already. One write is enough, however often it is renewed. */
static void owe_hold(const rn_turn *self, rn_write owed)
{
    for (GList *link = self->arrears->writes.tail; link; link = link->prev) {
        rn_write *write = link->data;
        if (memcmp(&write->hold, &owed.hold, sizeof owed.hold) != 0)
            continue;
        if (write->op == RATION_RELEASE && owed.op == RATION_RENEW) {
            self->claim->reason = RATION_REASON_EXPIRED;
            return;
        }
        if (write->op != owed.op || write->mend != owed.mend || write->is_sent)
            break;
        write->amount.until_us = owed.amount.until_us;
        return;
    }
    owed.was_sent = true;
    rn_arrears_add(self->arrears, owed);
}

void rn_turn_charge(const rn_turn *self, ration_op op)
{
    rn_script_claim *claim = self->claim;
    bool is_own = self->algorithm->counts_values && renew_own_hold(self);
    rn_outcome outcome =
        rn_turn_ask(self, &self->share, is_own ? RATION_REPORT : op, claim->cost, self->hold);
    outcome.was_held |= is_own;
    rn_turn_answer(self, outcome);
    claim->reason = RATION_REASON_NONE;
    claim->charged = true;
    claim->charged_at = self->now_us;
    const rn_reserve_terms *reserve = rn_reserves(claim->annex) ? &claim->annex->reserve : NULL;
    bool reserves = reserve && reserve->name && self->job->op == RATION_CHECK;
    if (claim->cost == 0 && !reserves)
        return;

    const rn_limit *share = &self->share;
    rn_write write = {RATION_CHARGE,
                      .amount = {claim->cost, .until_us = self->now_us + outcome.reset_after}};
    write.joins_until_us = write.amount.until_us + share->period / JOINED_PARTS;
    if (self->algorithm->names_entries) {
        write.mend = RN_MEND_ADD_HOLD;
        write.hold = *self->hold;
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
    if (reserves) {
        write.reservation.name = reserve->name;
        write.reservation.estimate = claim->cost;
        write.at_us = self->now_us + rn_backlog_skew_us(self->backlog);
        write.counts_until_us = write.other_us = self->now_us + reserve->hold_for;
    }
    if (self->algorithm->counts_values)
        owe_hold(self, write);
    else
        rn_arrears_add(self->arrears, write);
}

/* The newest charges that Redis cannot have yet are simply not written. */
void rn_turn_owe_refund(const rn_turn *self, uint64_t units)
{
    for (rn_write *last; units && (last = g_queue_peek_tail(&self->arrears->writes)) &&
                         last->op == RATION_CHARGE && !last->mend && !last->was_sent &&
                         !last->reservation.name && !last->is_only_kept &&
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

void rn_turn_release(const rn_turn *self)
{
    const rn_hold_id *hold = self->hold;
    uint64_t freed = rn_known_key_free_hold(self->key, hold, self->now_us);
    if (freed) {
        self->key->use.units -= MIN(self->key->use.units, freed);
        rn_turn_ask(self, &self->share, RATION_RELEASE, 0, &seed_hold);
        charge_seed(self, (uint64_t)rn_excess(self->arrears->seed, freed));
    }
    rn_turn_answer(self, rn_turn_ask(self, &self->share, RATION_RELEASE, 0, hold));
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

/* Of a hold that this node does not know, only Redis can tell whether it is still there. */
void rn_turn_renew_hold(const rn_turn *self)
{
    rn_outcome before = rn_turn_ask(self, &self->share, RATION_RELEASE, 0, NULL);
    uint64_t cost =
        before.used - rn_turn_ask(self, &self->share, RATION_RELEASE, 0, self->hold).used;
    int64_t until_us = self->now_us + self->share.hold_for;
    charge_until(self, cost, until_us, self->hold);
    cost = cost ? cost : renew_own_hold(self);
    rn_turn_answer(self, rn_turn_ask(self, &self->share, RATION_REPORT, 0, NULL));
    owe_hold(self,
             (rn_write){cost ? RATION_CHARGE : RATION_RENEW, cost ? RN_MEND_ADD_HOLD : RN_MEND_NONE,
                        .amount = {cost, .until_us = until_us}, .hold = *self->hold});
}
