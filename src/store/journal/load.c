#include "store/journal/load.h"

#include "core/base/clock.h"
#include "store/journal/restore.h"

#define MAX_NUMBER (INT64_MAX / 2)

static char *text_at(sqlite3_stmt *query, int column)
{
    const char *text = (const char *)sqlite3_column_text(query, column);
    return g_strdup(text ? text : "");
}

static GArray *read_counters(rn_journal *journal, rn_find_table_fn find, void *context)
{
    rn_database *database = &journal->database;
    GArray *counters = rn_saved_counters_new();
    sqlite3_stmt *query = rn_query(database,
                                   "SELECT number, id, name, algorithm, direct FROM counters"
                                   " WHERE number IN (SELECT counter FROM journal) ORDER BY 1",
                                   "");
    while (rn_next_row(database, query)) {
        rn_saved_counter counter = {.number = sqlite3_column_int64(query, 0),
                                    .id = (uint64_t)sqlite3_column_int64(query, 1),
                                    .name = text_at(query, 2),
                                    .algorithm = text_at(query, 3),
                                    .direct = sqlite3_column_int(query, 4)};
        journal->last_number = RN_MAX(journal->last_number, counter.number);
        counter.table = find(context, &counter);
        if (counter.table)
            g_array_append_val(counters, counter);
        else
            rn_saved_counter_clear(&counter);
    }
    return counters;
}

static int by_number(const void *left, const void *right)
{
    int64_t a = ((const rn_saved_counter *)left)->number;
    int64_t b = ((const rn_saved_counter *)right)->number;
    return (a > b) - (a < b);
}

static void read_row(rn_journal *journal, GArray *counters, sqlite3_stmt *row)
{
    rn_database *database = &journal->database;
    rn_saved_counter wanted = {.number = sqlite3_column_int64(row, 0)};
    int64_t written_us = sqlite3_column_int64(row, 1);
    const void *records = sqlite3_column_blob(row, 3);
    size_t size = (size_t)sqlite3_column_bytes(row, 3);
    if (rn_checksum(database, wanted.number, written_us, records, size) !=
        sqlite3_column_int64(row, 2)) {
        rn_database_fail(database, RN_BAD_CHECKSUM);
        return;
    }
    journal->last_number = RN_MAX(journal->last_number, wanted.number);
    journal->now_us = RN_MAX(journal->now_us, written_us);

    guint index;
    if (!g_array_binary_search(counters, &wanted, by_number, &index))
        return;
    ration_status status =
        rn_restore(rn_saved_counter_at(counters, index)->table, records, size, written_us);
    if (status == RATION_ERROR_MEMORY)
        rn_database_fail(database, "holds more than fits in this machine's memory");
    else if (status != RATION_OK)
        rn_database_fail(database, "is damaged: a record is malformed");
}

static void drop_drained(rn_table *table, int64_t now_us)
{
    do {
        rn_table_tidy(table, now_us);
    } while (table->tidy_from);
}

bool rn_load(rn_journal *journal, rn_memory *store, int64_t now_us, rn_find_table_fn find,
             void *context)
{
    rn_database *database = &journal->database;
    GArray *counters = read_counters(journal, find, context);
    int64_t written_us = rn_query_number(database, "SELECT written_us FROM store");
    journal->now_us = RN_MAX(now_us, written_us);

    size_t cap_bytes = store->pool.cap_bytes;
    sqlite3_stmt *rows = rn_query(
        database, "SELECT counter, written_us, checksum, records FROM journal ORDER BY sequence",
        "");
    while (rn_next_row(database, rows))
        read_row(journal, counters, rows);
    store->pool.cap_bytes = cap_bytes;
    if (journal->now_us > RN_LATEST_NS / 1000 || journal->last_number > MAX_NUMBER)
        rn_database_fail(database, "is damaged: a number is out of range");

    for (size_t i = 0; i < counters->len; i++)
        drop_drained(rn_saved_counter_at(counters, i)->table, journal->now_us);
    rn_journal_track(journal, counters);
    return !database->error;
}
