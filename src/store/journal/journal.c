#include "store/journal/journal.h"

#define ROW_BYTES ((size_t)64 << 10)
#define IDLE_STEP_BYTES ((size_t)1 << 20)
#define SAVE_STEP_BYTES ((size_t)4 << 20)
#define MIN_GROWTH_BYTES ((size_t)1 << 20) /* that is worth a rewrite */
#define REWRITE_INTERVAL_US (INT64_C(3600) * G_USEC_PER_SEC)

void rn_journal_init(rn_journal *journal)
{
    *journal = (rn_journal){.counters = rn_saved_counters_new(),
                            .by_table = g_hash_table_new(NULL, NULL),
                            .records = g_byte_array_new()};
}

void rn_journal_destroy(rn_journal *journal)
{
    g_array_unref(journal->counters);
    g_hash_table_destroy(journal->by_table);
    g_byte_array_unref(journal->records);
}

static void index_counters(rn_journal *journal)
{
    g_hash_table_remove_all(journal->by_table);
    for (size_t i = 0; i < journal->counters->len; i++) {
        rn_saved_counter *counter = rn_saved_counter_at(journal->counters, i);
        if (!counter->number)
            counter->number = ++journal->last_number;
        g_hash_table_insert(journal->by_table, counter->table, counter);
    }
    journal->counters_changed = true;
}

void rn_journal_track(rn_journal *journal, GArray *counters)
{
    for (size_t i = 0; i < counters->len; i++) {
        rn_saved_counter *counter = rn_saved_counter_at(counters, i);
        const rn_saved_counter *known = g_hash_table_lookup(journal->by_table, counter->table);
        if (known)
            counter->number = known->number;
        if (journal->save.running) /* it may be half way through this table */
            counter->table->has_changes = true;
    }
    g_array_unref(journal->counters);
    journal->counters = counters;
    index_counters(journal);
    journal->wants_rewrite = true;
    journal->rewrite.running = false;
    journal->save = (rn_save){.running = journal->save.running};
}

void rn_journal_add(rn_journal *journal, GArray *counters)
{
    g_array_append_vals(journal->counters, counters->data, counters->len);
    g_array_set_clear_func(counters, NULL);
    g_array_unref(counters);
    index_counters(journal);
}

void rn_journal_start_save(rn_journal *journal)
{
    for (size_t i = 0; i < journal->counters->len; i++) {
        const rn_saved_counter *counter = rn_saved_counter_at(journal->counters, i);
        if (!counter->is_durable) {
            journal->save.running |= counter->table->has_changes;
        } else if (atomic_exchange(&counter->table->has_changes, false)) {
            for (uint64_t next = 0; (next = rn_record_changed(counter->table, next, 0, NULL));)
                continue;
        }
    }
}

static void write_counters(rn_journal *journal)
{
    rn_database *database = &journal->database;
    RN_EXECUTE(database, "UPDATE store SET written_us = ?1, checksum = checksum(?1)", "i",
               journal->now_us);
    rn_run_write(database, &journal->run);
    RN_EXECUTE(database, "DELETE FROM counters", "");
    for (size_t i = 0; i < journal->counters->len; i++) {
        const rn_saved_counter *counter = rn_saved_counter_at(journal->counters, i);
        RN_EXECUTE(database,
                   "INSERT INTO counters VALUES (?1, ?2, ?3, ?4, ?5, checksum(?1, ?2, ?3, ?4, ?5))",
                   "iitti", counter->number, (int64_t)counter->id, counter->name,
                   counter->algorithm, (int64_t)counter->direct);
    }
}

/* Makes a row of the gathered records, and returns their size. */
static size_t write_row(rn_journal *journal, const rn_saved_counter *counter)
{
    rn_database *database = &journal->database;
    const guint8 *records = journal->records->data;
    size_t size = journal->records->len;
    if (size)
        RN_EXECUTE(database, "INSERT INTO journal VALUES (NULL, ?, ?, ?, ?)", "iiib",
                   counter->number, journal->now_us,
                   rn_checksum(database, counter->number, journal->now_us, records, size), records,
                   size);
    g_byte_array_set_size(journal->records, 0);
    return size;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int by_subject(const rn_change *a, const rn_change *b)
{
    if (a->table != b->table)
        return COMPARE((uintptr_t)a->table, (uintptr_t)b->table);
    if (a->fingerprint != b->fingerprint)
        return COMPARE(a->fingerprint, b->fingerprint);
    return a->kind != b->kind ? COMPARE(a->kind, b->kind)
                              : memcmp(&a->hold, &b->hold, sizeof a->hold);
}

/* Of the changes to one subject, the first covers the others. */
static int by_subject_and_reach(const void *left, const void *right)
{
    const rn_change *a = left;
    const rn_change *b = right;
    int order = by_subject(a, b);
    return order ? order : COMPARE(a->from_expiry, b->from_expiry);
}

static size_t write_changes(rn_journal *journal, GArray *changes)
{
    g_array_sort(changes, by_subject_and_reach);
    size_t size = 0;
    for (size_t i = 0; i < changes->len; i++) {
        const rn_change *change = &g_array_index(changes, rn_change, i);
        const rn_saved_counter *counter = g_hash_table_lookup(journal->by_table, change->table);
        if (!counter)
            continue; /* a decision under a policy that has been replaced */
        if (i == 0 || by_subject(change - 1, change) != 0)
            rn_record_change(change, journal->records);
        if (i + 1 == changes->len || change[1].table != change->table)
            size += write_row(journal, counter);
    }
    return size;
}

static size_t step_save(rn_journal *journal)
{
    rn_save *save = &journal->save;
    size_t size = 0;
    while (save->counter < journal->counters->len && size < SAVE_STEP_BYTES) {
        const rn_saved_counter *counter = rn_saved_counter_at(journal->counters, save->counter);
        rn_table *table = counter->table;
        if (save->fingerprint ||
            (!counter->is_durable && atomic_exchange(&table->has_changes, false))) {
            do {
                save->fingerprint =
                    rn_record_changed(table, save->fingerprint, journal->now_us, journal->records);
            } while (save->fingerprint && journal->records->len < ROW_BYTES);
            size += write_row(journal, counter);
        }
        save->counter += save->fingerprint == 0;
    }
    if (save->counter == journal->counters->len)
        *save = (rn_save){0};
    return size;
}

static bool is_copying(const rn_journal *journal, const rn_rewrite *rewrite)
{
    return rewrite->counter < journal->counters->len;
}

static void copy_row(rn_journal *journal, rn_rewrite *rewrite)
{
    const rn_saved_counter *counter = rn_saved_counter_at(journal->counters, rewrite->counter);
    do {
        rewrite->fingerprint = rn_record_segment(counter->table, rewrite->fingerprint,
                                                 journal->now_us, journal->records);
    } while (rewrite->fingerprint && journal->records->len < ROW_BYTES);
    rewrite->copied_bytes += write_row(journal, counter);
    rewrite->counter += rewrite->fingerprint == 0;
}

/* The oldest go first, so that a crash never leaves a record without those that replaced it. */
static bool delete_old_rows(rn_journal *journal, int64_t last_old_row, size_t budget_bytes)
{
    rn_database *database = &journal->database;
    sqlite3_stmt *query = rn_query(
        database, "SELECT sequence, length(records) FROM journal WHERE sequence <= ? ORDER BY 1",
        "i", last_old_row);
    int64_t last = last_old_row;
    for (size_t size = 0; rn_next_row(database, query);) {
        size += (size_t)sqlite3_column_int64(query, 1);
        if (size >= budget_bytes) {
            last = sqlite3_column_int64(query, 0);
            sqlite3_reset(query);
            break;
        }
    }
    RN_EXECUTE(database, "DELETE FROM journal WHERE sequence <= ?", "i", last);
    return last == last_old_row;
}

static void step_rewrite(rn_journal *journal, rn_rewrite *rewrite, size_t budget_bytes)
{
    size_t enough_bytes = rewrite->copied_bytes + budget_bytes;
    while (is_copying(journal, rewrite) && rewrite->copied_bytes < enough_bytes)
        copy_row(journal, rewrite);
    if (!is_copying(journal, rewrite))
        rewrite->running = !delete_old_rows(journal, rewrite->last_old_row, 4 * budget_bytes);
}

static bool is_rewrite_due(const rn_journal *journal)
{
    return journal->wants_rewrite ||
           journal->appended_bytes > RN_MAX(journal->live_bytes, MIN_GROWTH_BYTES) ||
           (journal->live_bytes + journal->appended_bytes > 0 &&
            journal->now_us - journal->rewritten_us >= REWRITE_INTERVAL_US);
}

static void start_rewrite(rn_journal *journal)
{
    int64_t last_row = rn_query_number(&journal->database, "SELECT max(sequence) FROM journal");
    if (journal->database.error)
        return;
    journal->rewrite = (rn_rewrite){.running = true, .last_old_row = last_row};
    journal->wants_rewrite = false;
    journal->rewritten_us = journal->now_us;
    journal->appended_bytes = 0;
}

void rn_journal_begin(rn_journal *journal)
{
    g_clear_pointer(&journal->database.error, g_free);
    RN_EXECUTE(&journal->database, "BEGIN IMMEDIATE", "");
}

bool rn_journal_commit(rn_journal *journal, GArray *changes)
{
    if (journal->counters_changed)
        write_counters(journal);
    if (!journal->rewrite.running && is_rewrite_due(journal))
        start_rewrite(journal);
    size_t size = write_changes(journal, changes);
    if (journal->save.running)
        size += step_save(journal);

    /* A step is short while answers wait for it, yet outruns the changes. */
    rn_rewrite rewrite = journal->rewrite;
    if (rewrite.running && !journal->database.error)
        step_rewrite(journal, &rewrite, size ? RN_MAX(ROW_BYTES, 2 * size) : IDLE_STEP_BYTES);

    if (!rn_database_commit(&journal->database)) {
        journal->counters_changed = journal->wants_rewrite = true;
        return false;
    }
    if (journal->rewrite.running && !rewrite.running)
        journal->live_bytes = rewrite.copied_bytes;
    journal->rewrite = rewrite;
    journal->counters_changed = false;
    journal->appended_bytes += size;
    return true;
}

bool rn_journal_has_work(const rn_journal *journal)
{
    return journal->save.running || journal->counters_changed || journal->rewrite.running ||
           is_rewrite_due(journal);
}

bool rn_journal_is_complete(const rn_journal *journal)
{
    return !journal->wants_rewrite && !journal->rewrite.running;
}

bool rn_journal_replace_all(rn_journal *journal)
{
    rn_database *database = &journal->database;
    rn_journal_begin(journal);
    RN_EXECUTE(database, "DELETE FROM journal", "");
    write_counters(journal);
    for (rn_rewrite all = {0}; is_copying(journal, &all) && !database->error;)
        copy_row(journal, &all);
    RN_EXECUTE(database, "DELETE FROM counters WHERE number NOT IN (SELECT counter FROM journal)",
               "");
    rn_query_number(database, "PRAGMA incremental_vacuum");
    return rn_database_commit(database);
}
