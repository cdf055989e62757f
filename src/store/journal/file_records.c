#include "store/journal/file_records.h"

#include "store/local_records.h"

typedef struct reading {
    const char *collection;
    const char *id; /* or NULL, for a scan */
    char **cursor;
    guint most;
    GPtrArray *found;
} reading;

typedef struct writing {
    const char *collection;
    const GPtrArray *records;
} writing;

/* The database knows a statement by the address of its text. */
static const char *sql(const char *before, const char *collection, const char *after)
{
    g_autofree char *text = g_strdup_printf("%s \"%s\" %s", before, collection, after);
    return g_intern_string(text);
}

static ration_text text_at(sqlite3_stmt *query, int column)
{
    const char *text = (const char *)sqlite3_column_text(query, column);
    return ration_text_of(text ? text : "");
}

static bool has_table(rn_database *database, const char *name)
{
    bool is_there = false;
    sqlite3_stmt *query =
        rn_query(database, "SELECT 1 FROM sqlite_master WHERE name = ?", "t", name);
    while (rn_next_row(database, query))
        is_there = true;
    return is_there;
}

static void read_rows(rn_database *database, void *context)
{
    static const char select[] = "SELECT id, text, expires_us, rowid FROM";
    const reading *self = context;
    if (!has_table(database, self->collection))
        return;
    int64_t row = !self->id && *self->cursor ? g_ascii_strtoll(*self->cursor, NULL, 10) : 0;
    sqlite3_stmt *query =
        self->id ? rn_query(database, sql(select, self->collection, "WHERE id = ?"), "t", self->id)
                 : rn_query(database,
                            sql(select, self->collection, "WHERE rowid > ? ORDER BY rowid LIMIT ?"),
                            "ii", row, (int64_t)self->most);
    while (rn_next_row(database, query)) {
        g_ptr_array_add(self->found, rn_record_new(text_at(query, 0), text_at(query, 1),
                                                   sqlite3_column_int64(query, 2)));
        row = sqlite3_column_int64(query, 3);
    }
    if (!self->id) {
        g_free(*self->cursor);
        *self->cursor = g_strdup_printf("%" G_GINT64_FORMAT, row);
    }
}

static void write_rows(rn_database *database, void *context)
{
    const writing *self = context;
    const char *table = self->collection;
    RN_EXECUTE(database, sql("CREATE TABLE IF NOT EXISTS", table, RN_RECORD_COLUMNS), "");
    for (guint i = 0; i < self->records->len; i++) {
        const rn_record *record = self->records->pdata[i];
        if (record->text)
            RN_EXECUTE(database,
                       sql("REPLACE INTO", table, "VALUES (?1, ?2, ?3, checksum(?1, ?2, ?3))"),
                       "tti", record->id, record->text, record->expires_us);
        else
            RN_EXECUTE(database, sql("DELETE FROM", table, "WHERE id = ?"), "t", record->id);
    }
}

static char *find(void *file, const char *collection, const char *id, GPtrArray *found)
{
    return rn_state_file_read(file, read_rows, &(reading){collection, id, .found = found});
}

static char *scan(void *file, const char *collection, char **cursor, guint most, GPtrArray *found)
{
    return rn_state_file_read(file, read_rows, &(reading){collection, NULL, cursor, most, found});
}

static char *write_all(void *file, const char *collection, const GPtrArray *records)
{
    return rn_state_file_write(file, write_rows, &(writing){collection, records});
}

/* What was deleted stays in free pages and in the log, until both are written anew. */
static void rewrite_file(rn_database *database, void *context G_GNUC_UNUSED)
{
    RN_EXECUTE(database, "VACUUM", "");
    rn_query_number(database, "PRAGMA wal_checkpoint(TRUNCATE)");
}

static char *scrub(void *file)
{
    return rn_state_file_read(file, rewrite_file, NULL);
}

rn_records *rn_file_records_new(rn_state_file *file)
{
    static const rn_record_table table = {find, scan, write_all, NULL, scrub};
    return rn_local_records_new("the state file", &table, file);
}
