#include "store/journal/database.h"

#include "store/journal/lock.h"
#include "store/journal/wal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define APPLICATION_ID 0x5261746E /* "Ratn" */
#define FORMAT_VERSION 1
#define APPLICATION_ID_OFFSET 68
#define BUSY_TIMEOUT_MS 100

#define SET_PRAGMA(name, value) "PRAGMA " name " = " G_STRINGIFY(value) ";"

static const char identity[] =
    SET_PRAGMA("application_id", APPLICATION_ID) SET_PRAGMA("user_version", FORMAT_VERSION);

static const char schema[] =
    "CREATE TABLE store (hash_key BLOB NOT NULL, written_us INTEGER NOT NULL,"
    " checksum INTEGER NOT NULL);"
    "CREATE TABLE counters (number INTEGER PRIMARY KEY, id INTEGER NOT NULL UNIQUE,"
    " name TEXT NOT NULL, algorithm TEXT NOT NULL, direct INTEGER NOT NULL,"
    " checksum INTEGER NOT NULL);"
    "CREATE TABLE journal (sequence INTEGER PRIMARY KEY, counter INTEGER NOT NULL,"
    " written_us INTEGER NOT NULL, checksum INTEGER NOT NULL, records BLOB NOT NULL);"
    "CREATE TABLE overrides " RN_RECORD_COLUMNS ";";

/* The rows of the journal are checked as they are loaded. */
static const char count_damaged_rows[] =
    "SELECT (SELECT count(*) FROM store WHERE checksum IS NOT checksum(written_us))"
    " + (SELECT count(*) FROM counters"
    "    WHERE checksum IS NOT checksum(number, id, name, algorithm, direct))"
    " + (SELECT count(*) FROM overrides WHERE checksum IS NOT checksum(id, text, expires_us))";

/* A file has this table once a row has been written. */
static const char has_tables[] = "SELECT count(*) FROM sqlite_master WHERE name = 'tables'";
static const char count_damaged_table_rows[] =
    "SELECT count(*) FROM tables WHERE checksum IS NOT checksum(id, text, expires_us)";

bool rn_database_fail(rn_database *database, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *complaint = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!database->error)
        database->error = g_strdup_printf("the state file %s %s", database->path, complaint);
    return false;
}

static bool check(rn_database *database, int result)
{
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
        return true;
    const char *cause = sqlite3_errmsg(database->handle);
    if (result == SQLITE_BUSY)
        return rn_database_fail(database, "is locked by another program");
    if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB || result == SQLITE_ERROR)
        return rn_database_fail(database, "is damaged: %s", cause);
    return rn_database_fail(database, "cannot be written: %s", cause);
}

static bool run_script(rn_database *database, const char *sql)
{
    return !database->error &&
           check(database, sqlite3_exec(database->handle, sql, NULL, NULL, NULL));
}

static int bind_next(sqlite3_stmt *query, int index, char type, va_list *arguments)
{
    if (type == 'i')
        return sqlite3_bind_int64(query, index, va_arg(*arguments, int64_t));
    const char *data = va_arg(*arguments, const char *);
    if (type == 't')
        return sqlite3_bind_text(query, index, data, -1, SQLITE_STATIC);
    return sqlite3_bind_blob64(query, index, data, va_arg(*arguments, size_t), SQLITE_STATIC);
}

sqlite3_stmt *rn_query(rn_database *database, const char *sql, const char *types, ...)
{
    if (database->error)
        return NULL;
    sqlite3_stmt *query = g_hash_table_lookup(database->statements, sql);
    if (!query) {
        if (!check(database, sqlite3_prepare_v2(database->handle, sql, -1, &query, NULL)))
            return NULL;
        g_hash_table_insert(database->statements, (char *)sql, query);
    }
    va_list arguments;
    va_start(arguments, types);
    for (int i = 0; types[i]; i++)
        check(database, bind_next(query, i + 1, types[i], &arguments));
    va_end(arguments);
    return query;
}

bool rn_next_row(rn_database *database, sqlite3_stmt *query)
{
    int result = database->error ? SQLITE_DONE : sqlite3_step(query);
    if (result == SQLITE_ROW)
        return true;
    check(database, result);
    sqlite3_reset(query);
    return false;
}

int64_t rn_query_number(rn_database *database, const char *sql)
{
    int64_t number = 0;
    for (sqlite3_stmt *query = rn_query(database, sql, ""); rn_next_row(database, query);)
        number = sqlite3_column_int64(query, 0);
    return number;
}

bool rn_database_commit(rn_database *database)
{
    /* SQLite would go on writing to a file that no later start can find. */
    struct stat status;
    if (fstat(database->descriptor, &status) == 0 && status.st_nlink == 0)
        rn_database_fail(database, "was deleted or replaced while in use");
    RN_EXECUTE(database, "COMMIT", "");
    if (!database->error)
        return true;
    sqlite3_exec(database->handle, "ROLLBACK", NULL, NULL, NULL);
    /* If the log could not grow, this lets the next commit write it from its start. */
    sqlite3_wal_checkpoint(database->handle, NULL);
    return false;
}

int64_t rn_checksum(const rn_database *database, int64_t counter, int64_t written_us,
                    const void *records, size_t size)
{
    return (int64_t)rn_siphash(database->store->hash_key, records, size) ^ counter ^ written_us;
}

/* checksum(...) in SQL: of its arguments as text, each followed by a line feed. */
static void checksum_columns(sqlite3_context *call, int count, sqlite3_value **columns)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < count; i++) {
        const char *column = (const char *)sqlite3_value_text(columns[i]);
        g_string_append_len(text, column, sqlite3_value_bytes(columns[i]));
        g_string_append_c(text, '\n');
    }
    sqlite3_result_int64(call, rn_checksum(sqlite3_user_data(call), 0, 0, text->str, text->len));
}

/* SQLite would delete the log of an empty file, and with it the last trace of the state. */
static bool was_emptied(const char *path)
{
    g_autofree char *real_path = realpath(path, NULL);
    g_autofree char *log_path = g_strconcat(real_path ? real_path : path, "-wal", NULL);
    struct stat file;
    struct stat log;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_size == 0 &&
           stat(log_path, &log) == 0 && log.st_size > 0;
}

/* This goes by the header alone, as SQLite would repair another program's file on opening it. */
static bool check_identity(rn_database *database)
{
    struct stat status;
    if (fstat(database->descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return rn_database_fail(database, "is not a regular file");
    uint32_t id = 0;
    if (status.st_size == 0 ||
        (pread(database->descriptor, &id, sizeof id, APPLICATION_ID_OFFSET) == sizeof id &&
         GUINT32_FROM_BE(id) == APPLICATION_ID))
        return true;
    return rn_database_fail(database, "is not Ration's; name another file");
}

static bool open_handle(rn_database *database)
{
    /* To SQLite, a name such as ":memory:" or "file:x" is not a path. */
    g_autofree char *path =
        g_strconcat(g_path_is_absolute(database->path) ? "" : "./", database->path, NULL);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    if (!check(database, sqlite3_open_v2(path, &database->handle, flags, NULL)))
        return false;
    /* Closing a refused file must not fold in the log that a crash left beside it. */
    const char *log_path = sqlite3_filename_wal(sqlite3_db_filename(database->handle, "main"));
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE,
                      access(log_path, F_OK) == 0, NULL);
    sqlite3_busy_timeout(database->handle, BUSY_TIMEOUT_MS);
    check(database, sqlite3_create_function(database->handle, "checksum", -1, SQLITE_UTF8, database,
                                            checksum_columns, NULL, NULL));
    /* This keeps the log's index in memory, in place of the `-shm`. */
    if (database->is_cramped)
        run_script(database, "PRAGMA locking_mode = EXCLUSIVE");
    return run_script(database, "PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;"
                                "PRAGMA journal_size_limit = 8388608");
}

static bool lacks_room(const rn_database *database)
{
    int cause = sqlite3_errcode(database->handle);
    return cause == SQLITE_FULL || cause == SQLITE_IOERR;
}

static void close_handle(rn_database *database)
{
    g_hash_table_remove_all(database->statements);
    sqlite3_close(g_steal_pointer(&database->handle));
}

/* Even to read, SQLite needs room for the `-shm`, unless it has the file to itself. */
static bool open_somehow(rn_database *database)
{
    database->is_cramped = false;
    if (open_handle(database) || !lacks_room(database))
        return !database->error;
    g_clear_pointer(&database->error, g_free);
    close_handle(database);
    database->is_cramped = true;
    return open_handle(database);
}

static bool create(rn_database *database, const rn_memory *store)
{
    /* An empty file that was there already may be readable by others. If it is not ours to change,
     * its owner has chosen who reads it. */
    fchmod(database->descriptor, S_IRUSR | S_IWUSR);
    run_script(database, "PRAGMA auto_vacuum = INCREMENTAL; BEGIN IMMEDIATE");
    run_script(database, identity);
    run_script(database, schema);
    RN_EXECUTE(database, "INSERT INTO store VALUES (?, 0, checksum(0))", "b", store->hash_key,
               sizeof store->hash_key);
    return run_script(database, "COMMIT");
}

static bool check_contents(rn_database *database, rn_memory *store)
{
    int64_t version = rn_query_number(database, "PRAGMA user_version");
    if (version > FORMAT_VERSION)
        return rn_database_fail(database,
                                "has format %d, from a newer Ration; this one reads format %d",
                                (int)version, FORMAT_VERSION);
    if (!rn_query_number(database, "SELECT quick_check = 'ok' FROM pragma_quick_check LIMIT 1") ||
        version < 1)
        return rn_database_fail(database, "is damaged: it fails its integrity check");

    size_t key_count = 0;
    sqlite3_stmt *query = rn_query(database, "SELECT hash_key FROM store", "");
    while (rn_next_row(database, query)) {
        const void *key = sqlite3_column_blob(query, 0);
        if (sqlite3_column_bytes(query, 0) == sizeof store->hash_key && key_count++ == 0)
            memcpy(store->hash_key, key, sizeof store->hash_key);
    }
    if (key_count != 1)
        return rn_database_fail(database, "is damaged: its hash key is missing");
    int64_t damaged = rn_query_number(database, count_damaged_rows);
    if (rn_query_number(database, has_tables))
        damaged += rn_query_number(database, count_damaged_table_rows);
    return damaged == 0 || rn_database_fail(database, RN_BAD_CHECKSUM);
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

bool rn_database_open(rn_database *database, const char *path, rn_memory *store)
{
    *database = (rn_database){.path = g_strdup(path),
                              .statements = g_hash_table_new_full(NULL, NULL, NULL, finalize),
                              .descriptor = -1,
                              .store = store};
    if (was_emptied(path))
        return rn_database_fail(database, "is damaged: it is empty, but its -wal holds commits");
    database->descriptor = rn_lock_file(path);
    if (database->descriptor < 0 && errno == EWOULDBLOCK)
        return rn_database_fail(database, "is locked by another Ration; each needs its own file");
    if (database->descriptor < 0)
        return rn_database_fail(database, "cannot be opened: %s", strerror(errno));
    if (!check_identity(database))
        return false;
    database->has_lost_commits = rn_wal_has_lost_commits(path, database->descriptor);
    if (!open_somehow(database))
        return false;
    if (rn_query_number(database, "PRAGMA page_count") == 0 && !database->error)
        return create(database, store);
    return run_script(database, "BEGIN IMMEDIATE; ROLLBACK") && check_contents(database, store);
}

bool rn_database_accept(rn_database *database)
{
    if (database->error)
        return false;
    if (!run_script(database, "PRAGMA journal_mode = WAL")) {
        if (!lacks_room(database))
            return false;
        g_clear_pointer(&database->error, g_free);
        database->is_cramped = true;
    }
    /* What lies behind the damage must not be found again at the next start. */
    if (database->has_lost_commits)
        sqlite3_wal_checkpoint_v2(database->handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    return true;
}

void rn_database_widen(rn_database *database)
{
    if (!database->is_cramped)
        return;
    close_handle(database);
    if (open_somehow(database))
        rn_database_accept(database);
    database->is_cramped |= database->error != NULL;
    g_clear_pointer(&database->error, g_free);
}

void rn_database_close(rn_database *database)
{
    g_hash_table_destroy(database->statements);
    sqlite3_close(database->handle);
    if (database->descriptor >= 0)
        rn_unlock_file(database->descriptor);
    g_free(database->error);
    g_free(database->path);
}
