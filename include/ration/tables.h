/* libration-engine: tables, which are lookups that change while the engine runs.
 *
 * The conventions are those of ration/engine.h, which includes this file. A row is a key and named
 * text columns, and stays until it is removed. Rows are kept in Redis, or else in the state file,
 * or else for as long as the engine lives. These calls may wait for that store, so a `done`
 * callback must make none of them.
 *
 * Keys     A key is read as a value of the attribute by which the policy looks the table up. If
 *          that is secret, the row keeps only a digest, and shows its start, "..." and 32 hex
 *          digits. Any call takes that form in place of the key. A request cannot.
 * Columns  Names and values are trimmed, and an empty value is left out. In a name, ASCII case is
 *          ignored, and a space or a dash is an underscore.
 * Errors   RATION_ERROR_REQUEST for a name, row or cursor that is wrong, which includes a value
 *          that the policy in force could not use. RATION_ERROR_FULL for a row or a table too many.
 *          After these two nothing has changed. RATION_ERROR_STORE if the tables have not loaded,
 *          or the store did not confirm a change. `error` gets a sentence, which quotes no key.
 * Structs  Those that the library returns may grow at their end, so use them through its pointers
 *          and make none. Their texts are terminated UTF-8. A call that fails gives NULL for them.
 */
#ifndef RATION_TABLES_H
#define RATION_TABLES_H

#include <ration/engine.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RATION_MAX_TABLES 1000
#define RATION_MAX_ROWS 10000000 /* in all tables together */
#define RATION_MAX_ROW_PAGE 1000 /* rows that one call lists or changes */
#define RATION_MAX_COLUMNS 64
#define RATION_MAX_ROW_SIZE 8192 /* bytes of a row's column names and values */

typedef struct ration_row {
    const char *key;
    const ration_attribute *columns;
    size_t column_count;
} ration_row;

/* In these three, `result` may be NULL. Else it gets the row, for ration_row_free. */

/* Replaces all columns that the row has. It holds at once on this engine, and within a second on
 * others that share its Redis. */
RATION_API ration_status ration_engine_set_row(ration_engine *engine, const char *table,
                                               ration_text key, const ration_attribute *columns,
                                               size_t column_count, ration_row **result,
                                               char **error);

/* RATION_ERROR_NOT_FOUND if there is no such row. */
RATION_API ration_status ration_engine_get_row(ration_engine *engine, const char *table,
                                               ration_text key, ration_row **result, char **error);
RATION_API ration_status ration_engine_remove_row(ration_engine *engine, const char *table,
                                                  ration_text key, ration_row **result,
                                                  char **error);

typedef struct ration_row_change {
    ration_text key;
    const ration_attribute *columns;
    size_t column_count;
    bool removes; /* the row, if there is one */
    uint64_t reserved[3];
} ration_row_change;

typedef struct ration_row_report {
    size_t added, changed, unchanged, removed;
    size_t room;             /* how many more rows there was room for, before the call */
    const char *const *keys; /* of each change, as its row shows it */
    size_t refused;          /* the place of the change that is wrong; else their count */
} ration_row_report;

/* Makes up to RATION_MAX_ROW_PAGE changes, after checking all of them. Of two for one row the later
 * holds. A row that would stay as it is is not written. `report` may be NULL. Else it gets one for
 * ration_row_report_free, even after a failure, when only `refused` means anything. */
RATION_API ration_status ration_engine_change_rows(ration_engine *engine, const char *table,
                                                   const ration_row_change *changes, size_t count,
                                                   ration_row_report **report, char **error);

/* Answers as that would, and changes nothing. */
RATION_API ration_status ration_engine_check_rows(ration_engine *engine, const char *table,
                                                  const ration_row_change *changes, size_t count,
                                                  ration_row_report **report, char **error);

typedef struct ration_row_query {
    const char *cursor; /* a page's `next`, from this engine */
    const char *search; /* a whole key; or part of a shown key or of a value, in any case */
    size_t limit;       /* at most and by default RATION_MAX_ROW_PAGE */
    uint64_t reserved[5];
} ration_row_query;

typedef struct ration_row_page {
    const ration_row *const *rows; /* sorted by key, but the pages are in no order */
    size_t count;
    size_t total;     /* of the table's rows, whatever the search */
    const char *next; /* the cursor of the next page, or NULL */
} ration_row_page;

/* `query` may be NULL. A row that is there all the while is on exactly one page. */
RATION_API ration_status ration_engine_list_rows(ration_engine *engine, const char *table,
                                                 const ration_row_query *query,
                                                 ration_row_page **page, char **error);

typedef struct ration_table {
    const char *name;
    size_t row_count;
    const char *by; /* the attribute that keys it; NULL if the policy does not read it */
    bool is_secret; /* its keys are stored as digests */
    const char *const *columns; /* that the policy reads; ends with NULL */
} ration_table;

typedef struct ration_table_list {
    const ration_table *const *tables; /* by name */
    size_t count;
} ration_table_list;

/* The tables that have rows, or that the policy reads. */
RATION_API ration_status ration_engine_list_tables(ration_engine *engine, ration_table_list **list,
                                                   char **error);

/* Whether the policy reads tables that Redis has not yet given in full. Until then, the rules that
 * need them answer as without their store. It does not wait. */
RATION_API bool ration_engine_awaits_tables(ration_engine *engine);

RATION_API void ration_row_free(ration_row *row);
RATION_API void ration_row_report_free(ration_row_report *report);
RATION_API void ration_row_page_free(ration_row_page *page); /* with its rows */
RATION_API void ration_table_list_free(ration_table_list *list);

#ifdef __cplusplus
}
#endif

#endif
