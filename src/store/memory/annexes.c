/* The memory store's part in reservations and fair shares. */
#include "store/memory/extras.h"

static rn_answer peek(const rn_extras *extras, const rn_job *job, const rn_claim *claim,
                      uint64_t cost)
{
    rn_claim alone = {claim->counter, .fingerprint = claim->fingerprint, .limit = claim->limit,
                      .cost = cost, .options.block_for = claim->options.block_for};
    if (rn_claim_has_counter(claim))
        extras->run(extras->store,
                    &(rn_job){RATION_PEEK, .now_us = job->now_us, .claims = &(rn_claim *){&alone},
                              .count = 1, .room = job->room});
    return alone.answer;
}

static void set_details(rn_claim *claim)
{
    rn_annex *annex = claim->options.annex;
    annex->details =
        (rn_part_details){annex->growth, rn_annex_hold(annex, claim->counter->algorithm, NULL),
                          .pause = annex->pause};
}

static void lack_room(rn_claim *claim)
{
    rn_part_details *details = &claim->options.annex->details;
    if (!claim->options.allow_when_full && !details->refusal)
        details->refusal = RATION_REASON_CAPACITY;
}

static bool is_check(const rn_job *job)
{
    return job->op == RATION_CHECK && !job->undoes;
}

/* ---- Fair shares ---- */

static void open_shares(const rn_extras *extras, const rn_job *job, rn_claim *claim)
{
    rn_annex *self = claim->options.annex;
    const rn_operation *operation = rn_operation_of(job->op);
    bool adds = is_check(job) || (job->op == RATION_CHARGE && !job->undoes);
    self->is_shared = rn_is_fair(self) && (operation->has_cost || operation->takes_ticket) &&
                      rn_fairness_open(&self->fairness, &self->fair, &claim->limit,
                                       claim->fingerprint, job->now_us, adds);
    if (!self->is_shared) {
        if (rn_is_fair(self) && is_check(job))
            lack_room(claim);
        return;
    }
    rn_answer peeked = {0};
    if (rn_peek_known(claim->counter->table, claim->fingerprint, &claim->limit, job->now_us,
                      claim->cost, &peeked.outcome))
        peeked.reason = rn_reason_of(&peeked.outcome);
    else
        peeked = peek(extras, job, claim, claim->cost);
    rn_fairness_drain(&self->fairness, self->used_before = peeked.outcome.used);
    if (!operation->may_deny || job->undoes || peeked.reason == RATION_REASON_PAUSED)
        return;
    self->details.refused_for =
        rn_fairness_judge(&self->fairness, &peeked.outcome, claim->cost, is_check(job));
    self->details.refusal = self->details.refused_for ? RATION_REASON_LIMIT : RATION_REASON_NONE;
}

static bool is_futile(const rn_job *job)
{
    bool is_denied = false;
    for (size_t i = 0; i < job->count; i++) {
        const rn_claim *claim = job->claims[i];
        is_denied |= rn_claim_has_counter(claim) && claim->answer.reason &&
                     !claim->options.shadow && !rn_is_fair(claim->options.annex);
    }
    return is_denied;
}

static void close_shares(const rn_job *job, const rn_claim *claim, bool is_allowed)
{
    rn_annex *self = claim->options.annex;
    if (!self->is_shared)
        return;
    rn_fair_step step = {job->undoes ? RATION_RELEASE : job->op, (int64_t)claim->receipt.cost,
                         job->hold, claim->answer.outcome.used,
                         .gives_up = is_check(job) && !is_allowed &&
                                     (!claim->answer.reason || (!job->vetoed && is_futile(job)))};
    if (rn_operation_of(step.op)->gives_back)
        step.change = MIN((int64_t)step.used - (int64_t)self->used_before, 0);
    if (claim->answer.overdrew)
        step.op = RATION_CHARGE;
    rn_fairness_close(&self->fairness, &step);
}

/* ---- Reservations ---- */

static void open_book(const rn_job *job, rn_claim *claim)
{
    rn_annex *self = claim->options.annex;
    rn_booking_open(&self->booking, &self->reserve, claim->counter->algorithm, claim->fingerprint,
                    job->now_us);
    self->is_prepared = false;
}

static void prepare(const rn_job *job, rn_claim *claim)
{
    rn_annex *self = claim->options.annex;
    if (!is_check(job) || job->vetoed || self->details.refusal)
        return;
    self->is_prepared = rn_booking_prepare(&self->booking);
    if (!self->is_prepared)
        lack_room(claim);
}

static void close_book(const rn_job *job, const rn_claim *claim, bool is_allowed)
{
    rn_annex *self = claim->options.annex;
    rn_booking *booking = &self->booking;
    const rn_answer *answer = &claim->answer;
    bool is_charged = is_allowed && !answer->reason && !answer->uncounted;
    rn_reservation found;
    if (self->is_prepared)
        rn_booking_enter(booking, is_charged ? &claim->receipt : NULL);
    if (job->undoes) {
        if (job->op == RATION_CHECK && rn_booking_find(booking, &found))
            rn_booking_spend(booking, &found, 0);
    } else if (rn_operation_of(job->op)->gives_back) {
        if (answer->outcome.used == 0 && rn_claim_has_counter(claim))
            rn_booking_note_emptied(booking);
    } else if (!self->is_prepared || !is_charged) {
        rn_booking_note_charge(booking, claim->receipt.cost);
    }
    rn_booking_close(booking);
}

/* Corrects the counter as a charge or an undo would. The key stays in the window that it is in. */
static void correct(const rn_extras *extras, rn_job job, rn_claim *claim)
{
    rn_claim *claims[] = {claim};
    job.claims = claims;
    claim->limit.anchor_varies = false;
    open_shares(extras, &job, claim);
    rn_extras_run_ledgers(extras, job);
    close_shares(&job, claim, true);
}

/* An excess that cannot be recorded leaves the reservation, to be settled again. */
static void settle(const rn_extras *extras, rn_job job, rn_claim *claim,
                   const rn_reservation *found)
{
    rn_annex *self = claim->options.annex;
    rn_claim step = *claim;
    job.op = RATION_CHARGE;
    if (claim->cost > found->estimate) {
        step.cost -= found->estimate;
        correct(extras, job, &step);
        if (!step.answer.uncounted || claim->options.allow_when_full || claim->options.ledger) {
            rn_booking_spend(&self->booking, found, claim->cost);
            rn_booking_note_charge(&self->booking, step.receipt.cost);
            step.answer.uncounted = false;
        }
    } else {
        rn_settlement settlement = rn_booking_spend(&self->booking, found, claim->cost);
        job.undoes = self->details.settles = true;
        self->details.kept = settlement.kept;
        step.receipt = settlement.receipt;
        step.receipt_mark = settlement.is_void ? RN_RECEIPT_VOID : RN_RECEIPT_WHOLE;
        correct(extras, job, &step);
    }
    claim->answer = step.answer;
    claim->receipt = (rn_receipt){.at = step.receipt.at};
}

static void run_reservation(const rn_extras *extras, const rn_job *job, rn_claim *claim)
{
    rn_annex *self = claim->options.annex;
    rn_reservation found;
    set_details(claim);
    open_book(job, claim);
    bool is_there = rn_booking_find(&self->booking, &found);
    if (is_there && job->op == RATION_SETTLE) {
        settle(extras, *job, claim, &found);
    } else {
        if (is_there)
            rn_booking_renew(&self->booking);
        claim->answer = peek(extras, job, claim, 0);
        claim->answer.reason = is_there ? RATION_REASON_NONE : RATION_REASON_EXPIRED;
        claim->answer.outcome.retry_after = is_there ? 0 : RATION_NEVER;
        claim->answer.outcome.delay = 0;
    }
}

/* ---- A job ---- */

static bool run_together(const rn_extras *extras, const rn_job *job)
{
    for (size_t i = 0; i < job->count; i++) {
        rn_claim *claim = job->claims[i];
        if (!claim->options.annex)
            continue;
        set_details(claim);
        if (rn_reserves(claim->options.annex))
            open_book(job, claim);
        open_shares(extras, job, claim);
        if (rn_reserves(claim->options.annex))
            prepare(job, claim);
    }
    bool is_allowed = rn_extras_run_ledgers(extras, *job);
    for (size_t i = 0; i < job->count; i++) {
        const rn_claim *claim = job->claims[i];
        if (claim->options.annex)
            close_shares(job, claim, is_allowed);
        if (rn_reserves(claim->options.annex))
            close_book(job, claim, is_allowed);
    }
    return is_allowed;
}

/* Each rule of a ticket is settled or renewed on its own. The books stay open to the end, so that
 * of two settlements that race, one gets every rule. */
bool rn_extras_run_annexes(const rn_extras *extras, const rn_job *job)
{
    if (!rn_can_expire(job->op))
        return run_together(extras, job);
    for (size_t i = 0; i < job->count; i++) {
        rn_job alone = *job;
        alone.claims += i;
        alone.count = 1;
        if (rn_reserves(job->claims[i]->options.annex))
            run_reservation(extras, &alone, job->claims[i]);
        else
            run_together(extras, &alone);
    }
    for (size_t i = 0; i < job->count; i++) {
        if (rn_reserves(job->claims[i]->options.annex))
            rn_booking_close(&job->claims[i]->options.annex->booking);
    }
    return true;
}
