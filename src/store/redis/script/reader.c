#include "store/redis/script/short_cut.h"

#define FOREIGN "Redis gave a reply that is not that of Ration's script"

/* What damage to a stored value yields need not be a number at all. */
static int64_t read_number(rn_number number, int64_t least, bool *failed)
{
    double value = rn_number_value(number);
    if (value >= (double)least && value <= 0x1p62)
        return (int64_t)value;
    *failed = true;
    return 0;
}

static void add_block(rn_script_claim *claim, int64_t blocked_for)
{
    claim->told.room = claim->outcome.remaining;
    claim->told.drains_after = claim->outcome.reset_after;
    claim->told.blocked_for = blocked_for;
    claim->told.block = (rn_block){0};
    rn_add_block(&claim->outcome, claim->reason, blocked_for);
}

static void read_answer(const rn_wire_answer *answer, ration_op op, rn_script_claim *claim)
{
    bool *failed = &claim->failed;
    *failed = answer->flags & RN_WIRE_FAILED;
    claim->charged = answer->flags & RN_WIRE_CHARGED;
    static const ration_reason reasons[] = {[RN_WIRE_LIMITED] = RATION_REASON_LIMIT,
                                            [RN_WIRE_BLOCKED] = RATION_REASON_BLOCKED,
                                            [RN_WIRE_PAUSED] = RATION_REASON_PAUSED};
    claim->reason = reasons[answer->flags % G_N_ELEMENTS(reasons)];
    if (claim->reason && rn_can_expire(op))
        claim->reason = RATION_REASON_EXPIRED;
    claim->outcome.retry_after = read_number(answer->retry_after, RATION_NEVER, failed);
    claim->outcome.reset_after = read_number(answer->reset_after, 0, failed);
    int64_t delay = read_number(answer->delay, -1, failed);
    claim->outcome.delay = MAX(delay, 0);
    claim->outcome.was_held = delay < 0;
    claim->outcome.is_paused = false;
    int64_t remaining = read_number(answer->remaining, -2 * (int64_t)RN_MAX_USED, failed);
    claim->outcome.remaining = (uint64_t)MAX(remaining, 0);
    claim->outcome.used = (uint64_t)MAX((int64_t)claim->limit->burst - remaining, 0);
    claim->outcome.previous = (uint64_t)read_number(answer->previous, 0, failed);
    claim->outcome.degraded = answer->flags & RN_WIRE_DEGRADED;
    add_block(claim, read_number(answer->blocked_for, 0, failed));
    claim->extra = (uint64_t)read_number(answer->extra, 0, failed);
    claim->overdrew = answer->flags & RN_WIRE_OVERDREW;
    if (claim->overdrew) {
        claim->overdrawn = claim->extra;
        claim->extra = 0;
    }
    if (claim->ledger) {
        claim->ledger->is_due = answer->flags & RN_WIRE_DUE;
        claim->ledger->has_news |= answer->flags & RN_WIRE_NEWS;
    }
    if (claim->charged || claim->overdrew)
        claim->charged_at = read_number(answer->now, 0, failed);
}

static void read_postscript(const rn_wire_postscript *sent, rn_script_claim *claim)
{
    bool *failed = &claim->failed;
    rn_block *block = &claim->told.block;
    block->forgiven_at = read_number(sent->forgiven_after, 0, failed);
    block->count = sent->block_count & RN_MOST_BLOCKS_COUNTED;
    rn_pause pause = {read_number(sent->paused_for, 0, failed),
                      read_number(sent->refill, 0, failed)};
    pause = (rn_pause){MIN(pause.end, RATION_MAX_WAIT / 1000),
                       MIN(pause.refill, RATION_MAX_WAIT / 1000)};
    rn_block_add_pause(block, pause);
    if (pause.end && !*failed)
        rn_add_pause(rn_algorithm_of(claim->algorithm), claim->limit, pause, 0, claim->cost,
                     claim->reason, &claim->outcome);
    int64_t refused_for = read_number(sent->refused_for, 0, failed);
    if (refused_for) {
        claim->outcome.retry_after = refused_for;
        claim->outcome.remaining = 0;
    }
}

static rn_state state_of(const rn_wire_record *record, rn_script_claim *claim)
{
    bool *failed = &claim->failed;
    rn_state state = {.at = read_number(record->at, 0, failed)};
    int64_t first = read_number(record->numbers[0], 0, failed);
    int64_t second = read_number(record->numbers[1], 0, failed);
    if (claim->algorithm == RATION_FIXED_WINDOW) {
        state.fixed.used = (uint64_t)first;
        state.fixed.end = second;
    } else if (claim->algorithm == RATION_SLIDING_WINDOW) {
        state.sliding.previous = (uint64_t)first;
        state.sliding.current = (uint64_t)second;
    } else {
        state.bucket.debt_low = (uint64_t)second;
        state.bucket.rate = claim->limit->count;
    }
    return state;
}

/* The script has charged the key exactly if this does. */
static void check_record(const rn_wire_record *record, int64_t now, bool vetoed,
                         rn_script_claim *claim)
{
    claim->failed = false;
    claim->outcome = (rn_outcome){0};
    rn_state state = state_of(record, claim);
    rn_ask ask = {.op = RATION_CHECK, .vetoed = vetoed, .now = now, .cost = claim->cost};
    rn_algorithm_of(claim->algorithm)->decide(claim->limit, &state, &ask, &claim->outcome);
    claim->reason = rn_reason_of(&claim->outcome);
    add_block(claim, 0);
    claim->charged = rn_charges(&ask, &claim->outcome);
}

/* NULL if there are not that many bytes left. */
static const void *take(ration_text *rest, size_t size)
{
    if (rest->size < size)
        return NULL;
    *rest = (ration_text){rest->data + size, rest->size - size};
    return rest->data - size;
}

static bool read_recall(const rn_wire_recall *recall, rn_script_claim *claim)
{
    if (!recall)
        return false;
    claim->failed = false;
    claim->charged = recall->is_written;
    claim->memo->is_repeat = recall->is_repeat;
    claim->memo->is_pending = recall->is_pending;
    if (recall->is_repeat) {
        claim->memo->delay_us = read_number(recall->delay, 0, &claim->failed);
        claim->memo->hold = recall->hold;
    }
    return true;
}

static bool starts_with(ration_text rest, uint8_t mark)
{
    return rest.size > 0 && (uint8_t)rest.data[0] == mark;
}

static const rn_wire_record *take_record(ration_text *rest)
{
    static const rn_wire_record unused;
    if (starts_with(*rest, RN_WIRE_NO_RECORD) && take(rest, 1))
        return &unused;
    return starts_with(*rest, RN_WIRE_RECORD) ? take(rest, sizeof(rn_wire_record)) : NULL;
}

/* For a job that took the short cut. */
static bool check_records(ration_text *rest, int64_t now, bool vetoed, const rn_script_job *job)
{
    for (size_t i = 0; i < job->claim_count; i++) {
        const rn_wire_record *record = take_record(rest);
        if (!record)
            return false;
        check_record(record, now, vetoed, job->claims[i]);
    }
    return true;
}

static bool read_records(ration_text *rest, int64_t redis_now, const rn_script_job *job)
{
    ration_text records = *rest;
    int64_t now = job->now >= 0 ? job->now : redis_now;
    if (!rn_has_short_cut(job) || !check_records(rest, now, false, job))
        return false;
    bool is_denied = false;
    for (size_t i = 0; i < job->claim_count; i++)
        is_denied |= !job->claims[i]->charged;
    if (is_denied && job->claim_count > 1)
        check_records(&records, now, true, job);
    for (size_t i = 0; i < job->claim_count; i++) {
        job->claims[i]->told.at = redis_now;
        if (!is_denied)
            job->claims[i]->charged_at = now;
    }
    return true;
}

static bool read_job(ration_text *rest, int64_t redis_now, const rn_script_job *job)
{
    if (job->claim_count &&
        (starts_with(*rest, RN_WIRE_RECORD) || starts_with(*rest, RN_WIRE_NO_RECORD)))
        return read_records(rest, redis_now, job);
    bool has_memo = job->claim_count && job->claims[0]->memo;
    if (has_memo && !read_recall(take(rest, sizeof(rn_wire_recall)), job->claims[0]))
        return false;
    for (size_t i = has_memo; i < job->claim_count; i++) {
        const rn_wire_answer *answer = take(rest, sizeof *answer);
        if (!answer)
            return false;
        read_answer(answer, job->op, job->claims[i]);
        if (rest->size >= sizeof(rn_wire_postscript) && starts_with(*rest, RN_WIRE_POSTSCRIPT))
            read_postscript(take(rest, sizeof(rn_wire_postscript)), job->claims[i]);
        job->claims[i]->told.at = redis_now;
    }
    return true;
}

/* The new record tells the time, and without the charge it is one that gives the same answer. */
static bool read_charged_record(rn_wire_record record, const rn_script_job *job)
{
    if (job->claim_count != 1 || !rn_has_short_cut(job))
        return false;
    rn_script_claim *claim = job->claims[0];
    rn_number *use = &record.numbers[claim->algorithm == RATION_FIXED_WINDOW ? 0 : 1];
    *use = rn_number_of(rn_number_value(*use) - rn_charge_of(claim));
    bool failed = false;
    claim->charged_at = claim->told.at = read_number(record.at, 0, &failed);
    check_record(&record, claim->charged_at, false, claim);
    return !failed;
}

static const rn_wire_record *lone_record(ration_text reply)
{
    return reply.size == sizeof(rn_wire_record) && starts_with(reply, RN_WIRE_RECORD)
               ? (const void *)reply.data
               : NULL;
}

uint32_t rn_script_epoch_of(ration_text reply, uint32_t expected)
{
    if (lone_record(reply))
        return expected;
    const rn_wire_reply_head *head = take(&reply, sizeof *head);
    bool failed = false;
    return head ? (uint32_t)read_number(head->epoch, 0, &failed) : 0;
}

const char *rn_script_read(ration_text reply, rn_script_job *const *jobs, size_t job_count)
{
    if (reply.size == strlen(RN_LATE_REPLY) && memcmp(reply.data, RN_LATE_REPLY, reply.size) == 0)
        return "a call reached Redis after its deadline, and so did nothing";
    if (lone_record(reply))
        return job_count == 1 && read_charged_record(*lone_record(reply), jobs[0]) ? NULL : FOREIGN;

    const rn_wire_reply_head *head = take(&reply, sizeof *head);
    bool failed = !head;
    int64_t redis_now = head ? read_number(head->now, 0, &failed) : 0;
    bool is_put_off = false;
    for (size_t i = 0; i < job_count && !failed; i++) {
        is_put_off = reply.size == 1 && starts_with(reply, RN_WIRE_PUT_OFF);
        jobs[i]->is_put_off = is_put_off;
        failed = !is_put_off && !read_job(&reply, redis_now, jobs[i]);
    }
    return failed || reply.size > is_put_off ? FOREIGN : NULL;
}
