/* The SQLite file: its identity, its schema, and statements on it. One thread at a time.
 *
 * The first failure sticks: it is kept in `error`, and later statements do nothing until that is
 * cleared. So a transaction is written straight down and checked once. */
#ifndef RATION_STORE_JOURNAL_DATABASE_H
#define RATION_STORE_JOURNAL_DATABASE_H

#include "core/memory/memory.h"

#include <glib.h>
#include <sqlite3.h>

/* Of a table that holds a collection of records. */
#define RN_RECORD_COLUMNS                                                                          \
    "(id TEXT PRIMARY KEY, text TEXT NOT NULL, expires_us INTEGER NOT NULL,"                       \
    " checksum INTEGER NOT NULL)"

typedef struct rn_database {
    char *path;
    char *error; /* a sentence that names the file, or NULL */
    sqlite3 *handle;
    GHashTable *statements; /* by the address of their text */
    int descriptor;
    const rn_memory *store;
    bool has_lost_commits; /* to damage in the `-wal`, as found on opening */
    bool is_cramped;       /* a full disk kept it from being opened as usual */
} rn_database;

/* Opens and checks the file, or makes a new one, and gives the store the file's hash key. Nothing
 * is written to an existing file before rn_database_accept. Close it even if this fails. */
bool rn_database_open(rn_database *database, const char *path, rn_memory *store);
bool rn_database_accept(rn_database *database);
void rn_database_close(rn_database *database);

/* After a commit has worked: opens a cramped file as usual, so that others can back it up. */
void rn_database_widen(rn_database *database);

/* Completes "the state file PATH ...". Returns false. */
bool rn_database_fail(rn_database *database, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Starts a statement whose text lasts for good. Each letter of `types` binds arguments, which must
 * outlast it: `i` an int64_t, `t` a string, `b` a pointer and a size_t. NULL after a failure. */
sqlite3_stmt *rn_query(rn_database *database, const char *sql, const char *types, ...);

/* True while there is a row. Call it until there is none, or the database has failed. */
bool rn_next_row(rn_database *database, sqlite3_stmt *query);

#define RN_EXECUTE(database, ...) rn_next_row(database, rn_query(database, __VA_ARGS__))

/* The one number that a statement gives, or 0. */
int64_t rn_query_number(rn_database *database, const char *sql);

/* Ends a transaction: commits, or rolls back after a failure. True if it is on the disk. */
bool rn_database_commit(rn_database *database);

#define RN_BAD_CHECKSUM "is damaged: a row does not match its checksum"

/* SQLite checks the structure of a file, but not what its rows hold. This is for the journal; the
 * other tables use the SQL function checksum(COLUMN, ...). */
int64_t rn_checksum(const rn_database *database, int64_t counter, int64_t written_us,
                    const void *records, size_t size);

#endif
