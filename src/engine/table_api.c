/* The functions of ration/tables.h. */
#include "engine/engine.h"
#include "engine/tables/changes.h"
#include "engine/tables/shown.h"

#include <inttypes.h>

#define CURSOR_SIZE 24

typedef struct shown_page {
    ration_row_page shown; /* first, as callers hand back this pointer */
    GPtrArray *rows;
    char next[CURSOR_SIZE + 1];
} shown_page;

/* Takes over `cause`, which may be NULL. */
static ration_status finish(ration_status status, char *cause, char **error)
{
    if (error)
        *error = cause || status == RATION_OK ? cause : g_strdup(ration_status_text(status));
    else
        g_free(cause);
    return status;
}

static ration_status begin(ration_engine *engine, char **cause)
{
    if (!engine)
        return RATION_ERROR_ARGUMENT;
    return rn_engine_is_inherited(engine) ? RATION_ERROR_FORK
                                          : rn_tables_await(&engine->tables, cause);
}

/* The name is not quoted, as a caller that has left it out gives a key in its place. */
static ration_status begin_on(ration_engine *engine, const char *table, char **cause)
{
    if (!table)
        return RATION_ERROR_ARGUMENT;
    if (rn_is_table_name(ration_text_of(table)))
        return begin(engine, cause);
    *cause = g_strdup("that is not the name of a table; write " RN_TABLE_NAME_FORM);
    return RATION_ERROR_REQUEST;
}

/* ---- Changes ---- */

static bool are_well_formed(const ration_row_change *changes, size_t count)
{
    static const ration_row_change zero;
    for (size_t i = 0; i < count; i++) {
        if (!changes || (changes[i].column_count && !changes[i].columns) ||
            memcmp(changes[i].reserved, zero.reserved, sizeof zero.reserved) != 0)
            return false;
    }
    return true;
}

static ration_status carry_out(ration_engine *engine, rn_row_order *order, char **cause)
{
    order->report.refused = order->count;
    if (order->count > RATION_MAX_ROW_PAGE) {
        *cause =
            g_strdup_printf("one call may change at most %d rows; split it", RATION_MAX_ROW_PAGE);
        return RATION_ERROR_REQUEST;
    }
    if (!are_well_formed(order->changes, order->count))
        return RATION_ERROR_ARGUMENT;
    ration_status status = begin_on(engine, order->table, cause);
    return status == RATION_OK ? rn_tables_change(&engine->tables, order, cause) : status;
}

/* Takes over `row` and `cause`. */
static ration_status give_row(ration_status status, const char *table, ration_row *row, char *cause,
                              ration_row **result, char **error)
{
    if (status == RATION_OK && !row) {
        status = RATION_ERROR_NOT_FOUND;
        cause = g_strdup_printf("the table %s has no row with that key", table);
    }
    if (result)
        *result = status == RATION_OK ? g_steal_pointer(&row) : NULL;
    g_free(row);
    return finish(status, cause, error);
}

static ration_status change_one(ration_engine *engine, const char *table, ration_row_change change,
                                ration_row **result, char **error)
{
    rn_row_order order = {table, &change, .count = 1};
    char *cause = NULL;
    ration_status status = carry_out(engine, &order, &cause);
    g_strfreev(order.keys);
    return give_row(status, table, order.row, cause, result, error);
}

ration_status ration_engine_set_row(ration_engine *engine, const char *table, ration_text key,
                                    const ration_attribute *columns, size_t column_count,
                                    ration_row **result, char **error)
{
    return change_one(engine, table,
                      (ration_row_change){key, columns, .column_count = column_count}, result,
                      error);
}

ration_status ration_engine_remove_row(ration_engine *engine, const char *table, ration_text key,
                                       ration_row **result, char **error)
{
    return change_one(engine, table, (ration_row_change){key, .removes = true}, result, error);
}

static ration_status change_many(ration_engine *engine, rn_row_order order,
                                 ration_row_report **report, char **error)
{
    char *cause = NULL;
    ration_status status = carry_out(engine, &order, &cause);
    order.report.keys = (const char *const *)order.keys;
    if (report)
        *report = g_memdup2(&order.report, sizeof order.report);
    else
        g_strfreev(order.keys);
    g_free(order.row);
    return finish(status, cause, error);
}

ration_status ration_engine_change_rows(ration_engine *engine, const char *table,
                                        const ration_row_change *changes, size_t count,
                                        ration_row_report **report, char **error)
{
    return change_many(engine, (rn_row_order){table, changes, .count = count}, report, error);
}

ration_status ration_engine_check_rows(ration_engine *engine, const char *table,
                                       const ration_row_change *changes, size_t count,
                                       ration_row_report **report, char **error)
{
    return change_many(engine, (rn_row_order){table, changes, count, .is_trial = true}, report,
                       error);
}

/* ---- Reading, which takes no turn ---- */

typedef struct reading {
    ration_policy *policy;
    rn_rows *rows; /* NULL for a table that never had any */
    rn_row_name name;
} reading;

static reading begin_reading(ration_engine *engine, const char *table)
{
    const rn_named_rows *found = rn_catalog_find(&engine->tables, table);
    reading self = {ration_engine_policy(engine), .rows = found ? found->rows : NULL};
    self.name = rn_row_name_for(rn_policy_find_table(self.policy, table), self.rows);
    return self;
}

static void end_reading(reading *self)
{
    rn_row_name_clear(&self->name);
    ration_policy_free(self->policy);
}

ration_status ration_engine_get_row(ration_engine *engine, const char *table, ration_text key,
                                    ration_row **result, char **error)
{
    char *cause = NULL;
    ration_status status = begin_on(engine, table, &cause);
    if (status != RATION_OK)
        return give_row(status, table, NULL, cause, result, error);
    reading self = begin_reading(engine, table);
    cause = g_strdup(rn_row_name_read(&self.name, key));
    ration_row *row = self.rows && !cause ? rn_row_get(self.rows, &self.name) : NULL;
    end_reading(&self);
    return give_row(cause ? RATION_ERROR_REQUEST : RATION_OK, table, row, cause, result, error);
}

/* A place means something only to this process, so a cursor starts with a mark of that. */
static void write_cursor(uint64_t place, char cursor[CURSOR_SIZE + 1])
{
    g_snprintf(cursor, CURSOR_SIZE + 1, "%08x%016" PRIx64, rn_text_hash(ration_text_of("cursor")),
               place);
}

static char *read_query(const ration_row_query *query, rn_row_search *search)
{
    *search = (rn_row_search){.text = query->search ? query->search : "",
                              .limit = query->limit ? MIN(query->limit, RATION_MAX_ROW_PAGE)
                                                    : RATION_MAX_ROW_PAGE};
    if (!g_utf8_validate(search->text, -1, NULL))
        return g_strdup("the text to search for is not UTF-8");
    if (!query->cursor)
        return NULL;
    if (strlen(query->cursor) == CURSOR_SIZE)
        search->from = g_ascii_strtoull(query->cursor + CURSOR_SIZE - 16, NULL, 16);
    char expected[CURSOR_SIZE + 1];
    write_cursor(search->from, expected);
    return strcmp(query->cursor, expected) == 0
               ? NULL
               : g_strdup("that is no cursor of this process; give the \"next\" of the page before "
                          "to the node that gave it, or start again");
}

static ration_row_page *list_rows(reading *from, rn_row_search search)
{
    shown_page *page = g_new(shown_page, 1);
    uint64_t next = 0;
    page->rows =
        from->rows ? rn_rows_list(from->rows, &from->name, search, &next) : g_ptr_array_new();
    write_cursor(next, page->next);
    page->shown =
        (ration_row_page){(const ration_row *const *)page->rows->pdata, page->rows->len,
                          from->rows ? rn_rows_count(from->rows) : 0, next ? page->next : NULL};
    return &page->shown;
}

ration_status ration_engine_list_rows(ration_engine *engine, const char *table,
                                      const ration_row_query *query, ration_row_page **page,
                                      char **error)
{
    static const ration_row_query all;
    query = query ? query : &all;
    if (page)
        *page = NULL;
    if (!page || memcmp(query->reserved, all.reserved, sizeof all.reserved) != 0)
        return finish(RATION_ERROR_ARGUMENT, NULL, error);
    char *cause = NULL;
    ration_status status = begin_on(engine, table, &cause);
    if (status != RATION_OK)
        return finish(status, cause, error);
    rn_row_search search;
    if ((cause = read_query(query, &search)))
        return finish(RATION_ERROR_REQUEST, cause, error);
    reading self = begin_reading(engine, table);
    *page = list_rows(&self, search);
    end_reading(&self);
    return finish(RATION_OK, NULL, error);
}

static ration_table *describe(const rn_named_rows *table, const rn_table_use *use)
{
    GPtrArray *columns = g_ptr_array_new();
    for (guint i = 0; use && i < use->readers->len; i++) {
        const char *column = ((const rn_attribute *)use->readers->pdata[i])->column->name.data;
        if (!g_ptr_array_find_with_equal_func(columns, column, g_str_equal, NULL))
            g_ptr_array_add(columns, g_strdup(column));
    }
    g_ptr_array_add(columns, NULL);
    ration_table described = {g_strdup(table->name), rn_rows_count(table->rows),
                              use ? g_strdup(use->by->name.data) : NULL,
                              rn_row_name_for(use, table->rows).is_secret,
                              (const char *const *)g_ptr_array_free(columns, FALSE)};
    return g_memdup2(&described, sizeof described);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp((*(const ration_table *const *)left)->name,
                  (*(const ration_table *const *)right)->name);
}

ration_status ration_engine_list_tables(ration_engine *engine, ration_table_list **list,
                                        char **error)
{
    if (!list)
        return finish(RATION_ERROR_ARGUMENT, NULL, error);
    *list = NULL;
    char *cause = NULL;
    ration_status status = begin(engine, &cause);
    if (status != RATION_OK)
        return finish(status, cause, error);
    ration_policy *policy = ration_engine_policy(engine);
    GPtrArray *found = g_ptr_array_new();
    const rn_named_rows *table;
    for (size_t i = 0; (table = rn_catalog_at(&engine->tables, i)); i++) {
        const rn_table_use *use = rn_policy_find_table(policy, table->name);
        if (use || rn_rows_count(table->rows))
            g_ptr_array_add(found, describe(table, use));
    }
    ration_policy_free(policy);
    g_ptr_array_sort(found, compare_names);
    *list = g_new(ration_table_list, 1);
    (*list)->count = found->len;
    (*list)->tables = (const ration_table *const *)g_ptr_array_free(found, FALSE);
    return finish(RATION_OK, NULL, error);
}

bool ration_engine_awaits_tables(ration_engine *engine)
{
    ration_policy *policy = ration_engine_policy(engine);
    bool awaits = rn_tables_are_awaited(&engine->tables, policy);
    ration_policy_free(policy);
    return awaits;
}

void ration_row_free(ration_row *row)
{
    g_free(row);
}

void ration_row_report_free(ration_row_report *report)
{
    if (report)
        g_strfreev((char **)report->keys);
    g_free(report);
}

void ration_row_page_free(ration_row_page *page)
{
    if (page)
        g_ptr_array_unref(((shown_page *)page)->rows);
    g_free(page);
}

void ration_table_list_free(ration_table_list *list)
{
    if (!list)
        return;
    for (size_t i = 0; i < list->count; i++) {
        g_free((char *)list->tables[i]->name);
        g_free((char *)list->tables[i]->by);
        g_strfreev((char **)list->tables[i]->columns);
        g_free((void *)list->tables[i]);
    }
    g_free((void *)list->tables);
    g_free(list);
}
