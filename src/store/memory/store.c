#include "store/memory/store.h"

#include "core/memory/transaction.h"
#include "store/memory/extras.h"
#include "store/memory/memory_records.h"

#include <stdlib.h>

#define EMPTIED_KEYS 4096
#define FEW_CLAIMS 8

/* A key that was emptied since a charge holds nothing of it, and its state has no room to say so.
 * The store remembers the latest such keys instead, and a receipt how many there had been. */
typedef struct memory_store {
    rn_store store;
    rn_extras extras;
    _Atomic uint64_t emptied_count;
    _Atomic uint64_t emptied[EMPTIED_KEYS];
} memory_store;

static void note_emptied(memory_store *self, const rn_claim *claim)
{
    self->emptied[self->emptied_count++ % EMPTIED_KEYS] = rn_claim_hash(claim);
}

static bool may_have_been_emptied(memory_store *self, const rn_claim *claim)
{
    if (claim->receipt_mark >= RN_RECEIPT_WHOLE)
        return claim->receipt_mark != RN_RECEIPT_WHOLE;
    for (uint64_t index = claim->receipt_mark; index < self->emptied_count; index++) {
        if (self->emptied[index % EMPTIED_KEYS] == rn_claim_hash(claim))
            return true;
    }
    return self->emptied_count - claim->receipt_mark > EMPTIED_KEYS;
}

static int by_serial(const void *left, const void *right)
{
    const rn_claim *a = *(rn_claim *const *)left;
    const rn_claim *b = *(rn_claim *const *)right;
    if (a->counter == b->counter)
        return (a > b) - (a < b);
    return a->counter->table->serial > b->counter->table->serial ? 1 : -1;
}

/* A transaction locks tables in the order of their serials, and one key of each. Policy order is
 * that order, unless a reload has moved or added rules. */
static size_t divide(rn_store *store G_GNUC_UNUSED, rn_claim **claims, size_t count)
{
    size_t rising = 1;
    while (rising < count &&
           claims[rising - 1]->counter->table->serial < claims[rising]->counter->table->serial)
        rising++;
    if (rising < count)
        qsort(claims, count, sizeof(void *), by_serial);
    claims[0]->group = 0;
    for (size_t i = 1; i < count; i++)
        claims[i]->group =
            claims[i]->counter == claims[i - 1]->counter ? claims[i - 1]->group + 1 : 0;
    return rising < count ? rn_sort_by_group(claims, count) : 1;
}

static inline void fill_part(const rn_job *job, const rn_claim *claim, rn_part *part)
{
    part->table = claim->counter->table;
    part->fingerprint = claim->fingerprint;
    part->limit = &claim->limit;
    part->cost = claim->cost;
    part->details = claim->options.annex ? &claim->options.annex->details : NULL;
    part->block_for = claim->options.block_for;
    part->shadow = rn_job_is_shadow(job, claim);
    part->any_of = claim->options.any_of;
    part->peeks = claim->options.peeks;
    part->starts_no_block = job->starts_no_block;
    part->overdraft = rn_job_overdraft(job, claim);
    part->allow_when_full = claim->options.allow_when_full;
}

static inline void read_part(const rn_part *part, rn_claim *claim, uint64_t mark)
{
    claim->answer = (rn_answer){part->outcome, part->reason, part->uncounted, part->overdrew,
                                .failure = RN_NO_FAILURE};
    rn_claim_set_receipt(claim, part->charged, part->now, mark);
    if (part->overdrew && part->charged)
        claim->receipt.cost = part->cost;
}

static inline bool has_extras(const rn_options *options)
{
    return (uintptr_t)options->ledger | (uintptr_t)options->memo | (uintptr_t)options->annex;
}

static inline bool counts_plainly(const rn_options *options)
{
    return !options->block_for && !options->peeks && !options->overdraft;
}

static inline bool is_plain(const rn_options *options)
{
    return counts_plainly(options) && !has_extras(options);
}

static inline void answer_plainly(rn_claim *claim, bool is_charged, int64_t now_us, uint64_t mark)
{
    rn_answer *answer = &claim->answer;
    answer->reason = rn_reason_of(&answer->outcome);
    answer->uncounted = answer->overdrew = false;
    answer->failure = RN_NO_FAILURE;
    rn_claim_set_receipt(claim, is_charged, now_us, mark);
}

/* These two take plain checks of keys that are there. False, having done nothing, for any other. */
RN_ALWAYS_INLINE bool check_alone(const rn_job *job, uint64_t mark)
{
    rn_claim *claim = job->claims[0];
    rn_outcome *outcome = &claim->answer.outcome;
    int64_t now_us = job->now_us;
    if (!rn_check_known(claim->counter->table, claim->fingerprint, &claim->limit, &now_us,
                        claim->cost, outcome))
        return false;
    answer_plainly(claim, !outcome->retry_after, now_us, mark);
    return true;
}

RN_NEVER_INLINE bool check_together(const rn_job *job, uint64_t mark)
{
    rn_trial few[FEW_CLAIMS]; /* which are in the cache, as the job's room may not be */
    rn_trial *trials = job->count <= FEW_CLAIMS ? few : job->room;
    rn_claim *const *claims = job->claims;
    size_t count = job->count;
    bool is_allowed = true;
    for (size_t i = 0; i < count; i++) {
        rn_claim *claim = claims[i];
        if (!is_plain(&claim->options) || claim->options.shadow || claim->options.any_of ||
            !rn_try_known(claim->counter->table, claim->fingerprint, &claim->limit, job->now_us,
                          claim->cost, &trials[i], &claim->answer.outcome)) {
            while (i-- > 0)
                rn_let_go(&trials[i]);
            return false;
        }
        is_allowed &= !claim->answer.outcome.retry_after;
    }
    for (size_t i = 0; i < count; i++) {
        rn_claim *claim = claims[i];
        rn_end_trial(claim->counter->table, &claim->limit, claim->cost, &trials[i], is_allowed,
                     &claim->answer.outcome);
        answer_plainly(claim, is_allowed, trials[i].now, mark);
    }
    return true;
}

static bool transact(memory_store *self, const rn_job *job, uint64_t mark)
{
    rn_part *parts = job->room;
    rn_part **pointers = (void *)(parts + job->count);
    for (size_t i = 0; i < job->count; i++)
        fill_part(job, job->claims[i], pointers[i] = &parts[i]);
    rn_transaction transaction = {job->op, job->vetoed, job->now_us, job->hold};
    bool is_allowed = rn_transact(&transaction, pointers, job->count);
    for (size_t i = 0; i < job->count; i++) {
        read_part(&parts[i], job->claims[i], mark);
        if (rn_operation_of(job->op)->gives_back && parts[i].outcome.reset_after == 0 &&
            !parts[i].table->algorithm->names_entries)
            note_emptied(self, job->claims[i]);
    }
    return is_allowed;
}

static void undo_claim(memory_store *self, const rn_job *job, rn_claim *claim)
{
    rn_receipt receipt = claim->receipt;
    if (!claim->counter->algorithm->names_entries && may_have_been_emptied(self, claim))
        receipt.cost = 0;
    rn_part part;
    fill_part(job, claim, &part);
    rn_undo(&(rn_transaction){.now = job->now_us, .hold = job->hold}, &part, &receipt);
    claim->answer = (rn_answer){.outcome = part.outcome};
}

static bool run_plainly(rn_store *store, const rn_job *job)
{
    memory_store *self = (memory_store *)store;
    const rn_options *first = &job->claims[0]->options;
    if (job->op == RATION_CHECK && job->count == 1 && !job->undoes && !job->vetoed &&
        has_extras(first) && counts_plainly(first) &&
        !(first->annex && first->annex->details.refusal) &&
        check_alone(job, RN_RELAXED(self->emptied_count)))
        return rn_job_is_shadow(job, job->claims[0]) || !job->claims[0]->answer.reason;
    if (!job->undoes)
        return transact(self, job, RN_RELAXED(self->emptied_count));
    for (size_t i = 0; i < job->count; i++)
        undo_claim(self, job, job->claims[i]);
    return true;
}

RN_NEVER_INLINE bool run(rn_store *store, rn_job *job)
{
    bool has_any = false;
    for (size_t i = 0; i < job->count; i++)
        has_any |= has_extras(&job->claims[i]->options);
    if (has_any)
        rn_extras_run(&((memory_store *)store)->extras, job);
    else
        run_plainly(store, job);
    return true;
}

static bool apply(rn_store *store, rn_job *job)
{
    uint64_t mark = RN_RELAXED(((memory_store *)store)->emptied_count);
    return (job->op == RATION_CHECK && !job->vetoed &&
            (job->count > 1 ? check_together(job, mark)
                            : is_plain(&job->claims[0]->options) && check_alone(job, mark))) ||
           run(store, job);
}

static char *close_store(rn_store *store, const GPtrArray *counters G_GNUC_UNUSED,
                         int64_t now_us G_GNUC_UNUSED)
{
    store->records->free(store->records);
    g_free(store);
    return NULL;
}

rn_store *rn_memory_store_new(rn_memo_table *memos)
{
    static const rn_store_type type = {"memory",
                                       .divide = divide,
                                       .apply = apply,
                                       .undo = run,
                                       .read_ledgers = rn_extras_read_ledgers,
                                       .close = close_store};
    memory_store *self = g_new0(memory_store, 1);
    self->extras = (rn_extras){&self->store, run_plainly, sizeof(rn_part) + sizeof(void *), memos};
    self->store =
        (rn_store){&type, self->extras.plain_room + RN_EXTRAS_ROOM, rn_memory_records_new()};
    return &self->store;
}
