#include "store/journal/store.h"

#include "store/journal/file_records.h"

typedef struct journal_store {
    rn_store store;
    rn_store *memory;
    rn_state_file *file;
    GHashTable *kept; /* from each rn_counter, which is only compared, to its `mark` */
} journal_store;

static bool changes_use(const rn_job *job, const rn_claim *claim)
{
    const rn_operation *op = rn_operation_of(job->op);
    /* A repeat waits too, as the first may not be on the disk yet. */
    if (!rn_claim_has_counter(claim))
        return claim->options.memo &&
               (claim->receipt.cost || claim->options.memo->is_repeat || job->undoes);
    if (op->can_expire)
        return !claim->answer.reason;
    return claim->receipt.cost || (op->gives_back && (claim->cost || !op->has_cost));
}

static bool changes_ledger(const rn_claim *claim)
{
    return claim->options.ledger && claim->options.ledger->has_changed;
}

static bool changes_book(const rn_claim *claim)
{
    return rn_reserves(claim->options.annex) && claim->options.annex->reserve.has_changed;
}

static bool changes_block(const rn_job *job, const rn_claim *claim)
{
    if (job->op == RATION_RESET || job->op == RATION_PAUSE)
        return true;
    return claim->options.block_for &&
           (job->undoes ||
            (job->op == RATION_CHECK && claim->answer.reason == RATION_REASON_LIMIT &&
             claim->answer.outcome.retry_after != RATION_NEVER));
}

static bool has_changes(const rn_job *job)
{
    for (size_t i = 0; i < job->count; i++) {
        const rn_claim *claim = job->claims[i];
        if (claim->options.durable && (changes_use(job, claim) || changes_block(job, claim) ||
                                       changes_ledger(claim) || changes_book(claim)))
            return true;
    }
    return false;
}

/* Logs and slots can be long, so only the part that an operation reaches is written. */
static rn_change change_of_use(const rn_job *job, const rn_claim *claim)
{
    const rn_algorithm *algorithm = claim->counter->algorithm;
    rn_change change = {claim->counter->table, claim->fingerprint, .kind = RN_RECORD_KEY};
    if (job->op == RATION_RESET || !algorithm->list)
        return change;
    if (!algorithm->names_entries) {
        change.kind = RN_RECORD_LOG_END;
        change.from_expiry = claim->receipt.at + claim->limit.period;
        return change;
    }
    change.kind = RN_RECORD_HOLD;
    change.hold = *rn_annex_hold(claim->options.annex, algorithm, job->hold);
    /* Slots that were given back are nowhere, so there is no need to look. A value may be back. */
    if (job->undoes || rn_operation_of(job->op)->gives_back)
        change.from_expiry = algorithm->holds_slots ? INT64_MAX : 0;
    else
        change.from_expiry = claim->receipt.at + claim->limit.hold_for;
    return change;
}

static void gather_claim(const rn_job *job, const rn_claim *claim, GArray *changes)
{
    if (changes_use(job, claim)) {
        rn_change use = change_of_use(job, claim);
        g_array_append_val(changes, use);
    }
    if (changes_block(job, claim)) {
        rn_change block = {claim->counter->table, claim->fingerprint, .kind = RN_RECORD_BLOCK};
        g_array_append_val(changes, block);
    }
    if (changes_book(claim)) {
        const rn_reserve_terms *terms = &claim->options.annex->reserve;
        rn_change both[] = {{terms->books, claim->fingerprint, .kind = RN_RECORD_KEY},
                            {terms->reservations,
                             rn_reservation_fingerprint(terms, claim->fingerprint),
                             .kind = RN_RECORD_KEY}};
        g_array_append_vals(changes, both, terms->name ? 2 : 1);
    }
    if (changes_ledger(claim)) {
        rn_change ledger = {claim->options.ledger->table,
                            rn_ledger_fingerprint(claim->counter->table->memory, &claim->digest),
                            .kind = RN_RECORD_KEY};
        g_array_append_val(changes, ledger);
    }
}

static void gather(void *batch, GArray *changes)
{
    for (const rn_job *job = ((rn_batch *)batch)->jobs; job; job = job->next) {
        for (size_t i = 0; i < job->count; i++) {
            if (job->claims[i]->options.durable)
                gather_claim(job, job->claims[i], changes);
        }
    }
}

static void end_commit(void *context, bool is_on_disk)
{
    rn_batch *batch = context;
    for (const rn_job *job = batch->jobs; job && !is_on_disk; job = job->next) {
        for (size_t i = 0; i < job->count; i++) {
            if (job->claims[i]->options.durable)
                job->claims[i]->answer.failure = RN_UNSAVED;
        }
    }
    batch->done(batch->context);
}

static size_t divide(rn_store *store, rn_claim **claims, size_t count)
{
    rn_store *memory = ((journal_store *)store)->memory;
    return memory->type->divide(memory, claims, count);
}

static bool apply(rn_store *store, rn_job *job)
{
    rn_store *memory = ((journal_store *)store)->memory;
    return memory->type->apply(memory, job) && !has_changes(job);
}

static bool undo(rn_store *store, rn_job *job)
{
    rn_store *memory = ((journal_store *)store)->memory;
    return memory->type->undo(memory, job) && !has_changes(job);
}

static void finish(rn_store *store, rn_batch *batch)
{
    G_STATIC_ASSERT(sizeof(rn_commit) <= sizeof batch->room);
    rn_commit *commit = (void *)batch->room;
    *commit = (rn_commit){
        .gather = gather, .done = end_commit, .context = batch, .now_us = batch->jobs->now_us};
    rn_state_file_commit(rn_journal_store_file(store), commit);
}

static ration_status read_ledgers(rn_store *store, rn_ledger_query *query, GPtrArray *found,
                                  char **error)
{
    rn_store *memory = ((journal_store *)store)->memory;
    return memory->type->read_ledgers(memory, query, found, error);
}

static void check_health(rn_store *store, ration_store_health *health)
{
    health->is_up = !rn_state_file_health_of(rn_journal_store_file(store)).is_failing;
}

static void tidy(rn_store *store, int64_t now_us)
{
    rn_state_file_tidy(rn_journal_store_file(store), now_us);
}

static void *mark(bool is_durable)
{
    return GINT_TO_POINTER(1 + is_durable);
}

static void note_kept(journal_store *self, const GPtrArray *counters, size_t durable_count)
{
    g_hash_table_remove_all(self->kept);
    for (guint i = 0; i < counters->len; i++)
        g_hash_table_insert(self->kept, counters->pdata[i], mark(i < durable_count));
}

static bool keep(rn_store *store, const GPtrArray *counters, size_t durable_count)
{
    journal_store *self = (journal_store *)store;
    bool is_same = counters->len == g_hash_table_size(self->kept);
    for (guint i = 0; is_same && i < counters->len; i++)
        is_same = g_hash_table_lookup(self->kept, counters->pdata[i]) == mark(i < durable_count);
    if (is_same)
        return false;
    note_kept(self, counters, durable_count);
    rn_state_file_track(self->file, rn_saved_counters_of(counters, durable_count));
    return true;
}

static void keep_new(rn_store *store, rn_counter *counter)
{
    journal_store *self = (journal_store *)store;
    g_hash_table_insert(self->kept, counter, mark(false));
    rn_state_file_add(self->file, counter);
}

static void settle(rn_store *store)
{
    rn_state_file_settle(rn_journal_store_file(store));
}

static char *close_store(rn_store *store, const GPtrArray *counters, int64_t now_us)
{
    journal_store *self = (journal_store *)store;
    store->records->free(store->records);
    char *error = rn_state_file_close(self->file, rn_saved_counters_of(counters, 0), now_us);
    g_free(self->memory->type->close(self->memory, counters, now_us));
    g_hash_table_destroy(self->kept);
    g_free(self);
    return error;
}

rn_store *rn_journal_store_new(rn_store *memory, rn_state_file *file, const GPtrArray *counters,
                               size_t durable_count)
{
    static const rn_store_type type = {
        "state",          .divide = divide,     .apply = apply,
        .undo = undo,     .finish = finish,     .check_health = check_health,
        .tidy = tidy,     .keep = keep,         .keep_new = keep_new,
        .settle = settle, .close = close_store, .read_ledgers = read_ledgers,
    };
    journal_store *self = g_new(journal_store, 1);
    *self = (journal_store){{&type, memory->room_per_claim, rn_file_records_new(file)},
                            memory,
                            file,
                            g_hash_table_new(NULL, NULL)};
    note_kept(self, counters, durable_count);
    return &self->store;
}

rn_state_file *rn_journal_store_file(rn_store *store)
{
    return ((journal_store *)store)->file;
}
