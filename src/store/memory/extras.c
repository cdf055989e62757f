#include "store/memory/extras.h"

#include <inttypes.h>

#define LEDGERS_PER_PAGE 256 /* at least */

typedef struct turn {
    rn_blob_place place;
    uint64_t counted;
} turn;

static uint64_t ask_counter(const rn_extras *extras, const rn_job *job, const rn_claim *claim,
                            ration_op op, uint64_t cost)
{
    rn_claim alone = {claim->counter, .fingerprint = claim->fingerprint, .limit = claim->limit,
                      .cost = cost};
    extras->run(extras->store,
                &(rn_job){op, .now_us = job->now_us, .hold = job->hold,
                          .claims = &(rn_claim *){&alone}, .count = 1, .room = job->room});
    return alone.answer.outcome.used;
}

static void open_ledger(const rn_extras *extras, const rn_job *job, rn_claim *claim, turn *self)
{
    const rn_table *table = claim->counter->table;
    rn_blob_open(&self->place, claim->options.ledger->table,
                 rn_ledger_fingerprint(table->memory, rn_claim_digest(claim)), job->now_us);
    self->counted = 0;
    if (!rn_claim_has_counter(claim))
        return;
    uint64_t counted = ask_counter(extras, job, claim, RATION_REPORT, 0);
    self->counted = MAX(counted, rn_ledger_counted(&self->place, &claim->limit, table->jumps));
    if (self->counted > counted)
        ask_counter(extras, job, claim, RATION_CHARGE, self->counted - counted);
}

static void close_ledger(const rn_job *job, rn_claim *claim, bool is_allowed, turn *self)
{
    bool has_counter = rn_claim_has_counter(claim);
    rn_ledger_step step = {&claim->limit, claim->counter->table->jumps, claim->digest,
                           self->counted, .undone_at_us = job->undoes ? claim->receipt.at : -1};
    if (!has_counter)
        claim->answer = (rn_answer){0};
    int64_t fall = MIN((int64_t)claim->answer.outcome.used - (int64_t)self->counted, 0);
    if (job->undoes) {
        step.change = -(int64_t)claim->receipt.cost;
        step.counted_change = fall;
    } else if (job->op == RATION_REFUND) {
        step.change = -(int64_t)claim->cost;
        step.counted_change = -(int64_t)MIN(claim->cost, self->counted);
    } else if (job->op == RATION_RESET) {
        step.counted_change = fall;
    } else {
        /* What the counter has no room for is in the ledger all the same. */
        bool charges = job->op == RATION_CHARGE ||
                       (job->op == RATION_CHECK && is_allowed && !claim->answer.reason);
        if (!has_counter || claim->answer.uncounted)
            rn_claim_set_receipt(claim, charges, job->now_us, claim->receipt_mark);
        step.is_charged = charges || claim->answer.overdrew;
        step.change = (int64_t)claim->receipt.cost;
        step.counted_change = has_counter ? step.change : 0;
    }
    claim->options.ledger->has_changed = false;
    if (rn_operation_of(job->op)->changes_use)
        rn_ledger_write(&self->place, claim->options.ledger, &step);
    rn_blob_close(&self->place);
}

bool rn_extras_run_ledgers(const rn_extras *extras, rn_job job)
{
    turn *turns = (void *)((char *)job.room + job.count * extras->plain_room);
    rn_job plain = job;
    plain.claims = (void *)(turns + job.count);
    plain.count = 0;
    for (size_t i = 0; i < job.count; i++) {
        if (job.claims[i]->options.ledger)
            open_ledger(extras, &job, job.claims[i], &turns[i]);
        if (rn_claim_has_counter(job.claims[i]))
            plain.claims[plain.count++] = job.claims[i];
    }
    bool is_allowed = plain.count ? extras->run(extras->store, &plain) : !job.vetoed;
    for (size_t i = 0; i < job.count; i++) {
        if (job.claims[i]->options.ledger)
            close_ledger(&job, job.claims[i], is_allowed, &turns[i]);
    }
    return is_allowed;
}

void rn_extras_run(const rn_extras *extras, const rn_job *job)
{
    rn_claim *claim = NULL;
    for (size_t i = 0; i < job->count; i++)
        claim = job->claims[i]->options.memo ? job->claims[i] : claim;
    if (!claim) {
        rn_extras_run_annexes(extras, job);
        return;
    }
    rn_memo *memo = claim->options.memo;
    rn_blob_place place;
    rn_blob_open(&place, extras->memos->table, claim->fingerprint, job->now_us);
    rn_job rest = *job;
    if (job->undoes)
        rn_memo_undo(&place, memo);
    else
        rn_memo_look(&place, memo);
    if (memo->is_repeat) {
        rest.op = rn_repeated_op(job->op);
        rest.vetoed = false;
    }
    bool writes = rn_extras_run_annexes(extras, &rest) && !memo->is_repeat && !job->undoes;
    if (writes)
        rn_memo_write(extras->memos, &place, memo, job->hold, false);
    rn_blob_close(&place);
    claim->answer = (rn_answer){0};
    rn_claim_set_receipt(claim, writes, job->now_us, 0);
}

typedef struct reading {
    const rn_ledger_query *query;
    GPtrArray *found;
} reading;

static void copy_ledger(const reading *self, uint64_t *words, size_t count)
{
    const rn_ledger *ledger = rn_ledger_of(words, count);
    if (ledger && (!self->query->only_due || rn_ledger_is_due(ledger)))
        g_ptr_array_add(self->found, g_memdup2(words, count * sizeof *words));
}

static void visit(void *self, uint64_t fingerprint G_GNUC_UNUSED, const rn_state *state)
{
    copy_ledger(self, state->blob.held->words, state->blob.held->count);
}

ration_status rn_extras_read_ledgers(rn_store *store G_GNUC_UNUSED, rn_ledger_query *query,
                                     GPtrArray *found, char **error)
{
    reading self = {query, found};
    if (query->digest) {
        rn_blob_place place;
        rn_blob_open(&place, query->table, rn_ledger_fingerprint(query->hashing, query->digest),
                     query->now_us);
        copy_ledger(&self, place.words, place.count);
        rn_blob_close(&place);
        return RATION_OK;
    }
    guint64 from = 0;
    if (query->cursor &&
        !g_ascii_string_to_unsigned(query->cursor, 16, 0, UINT64_MAX, &from, NULL)) {
        *error = g_strdup(RN_NO_CURSOR);
        return RATION_ERROR_REQUEST;
    }
    guint enough = found->len + LEDGERS_PER_PAGE;
    do
        from = rn_blobs_walk(query->table, from, query->now_us, visit, &self);
    while (from && found->len < enough);
    g_free(query->cursor);
    query->cursor = from ? g_strdup_printf("%" PRIx64, (uint64_t)from) : NULL;
    return RATION_OK;
}
