#include "engine/tables/changes.h"

#include "engine/tables/draft.h"
#include "engine/tables/shown.h"

typedef struct planner {
    rn_catalog *catalog;
    rn_row_order *order;
    const rn_rows *rows; /* NULL for a new table */
    bool is_current;     /* the store has no change that the catalog lacks */
    rn_row_name name;
    rn_drafter drafter;
    GString *columns;
    GPtrArray *writes; /* of rn_row */
} planner;

static const rn_row *find_live(const planner *self, rn_row_key key)
{
    const rn_row *row = self->rows ? rn_rows_find(self->rows, key) : NULL;
    return row && !row->is_removal ? row : NULL;
}

/* The row under the key that it should not have. */
static const rn_row *find_misplaced(planner *self)
{
    rn_row_key other;
    return self->rows && rn_row_name_other(&self->name, self->rows, &other) ? find_live(self, other)
                                                                            : NULL;
}

/* Returns the row that goes, or NULL. */
static const rn_row *plan_removal(planner *self, const rn_row *old, const rn_row *misplaced)
{
    if (old)
        g_ptr_array_add(self->writes, rn_removal_of(old));
    else if (!self->is_current)
        g_ptr_array_add(self->writes, rn_removal_new(self->name.key, 0, 0));
    self->order->report.removed += old || misplaced;
    return old ? old : misplaced;
}

/* Returns the row that stays. */
static const rn_row *plan_row(planner *self, const rn_row *old, const rn_row *misplaced)
{
    ration_row_report *report = &self->order->report;
    ration_text columns = {self->columns->str, self->columns->len};
    bool is_same = old && rn_text_equal(rn_row_columns(old), columns);
    ++*(is_same ? &report->unchanged : old || misplaced ? &report->changed : &report->added);
    if (is_same && self->is_current)
        return old;
    const rn_row *known = self->rows ? rn_rows_find(self->rows, self->name.key) : NULL;
    rn_row *row =
        rn_row_new(self->name.key, columns, rn_catalog_next_version(self->catalog, known));
    g_ptr_array_add(self->writes, row);
    return row;
}

/* For a change that has been read. */
static void plan(planner *self, const ration_row_change *change)
{
    const rn_row *old = find_live(self, self->name.key), *misplaced = find_misplaced(self);
    const rn_row *row =
        change->removes ? plan_removal(self, old, misplaced) : plan_row(self, old, misplaced);
    if (misplaced)
        g_ptr_array_add(self->writes, rn_removal_of(misplaced));
    if (row && self->order->count == 1)
        self->order->row = rn_row_show(row, &self->name);
}

/* Leaves the change in `name` and `columns`. NULL, or a sentence to g_free. */
static char *read_change(planner *self, const ration_row_change *change)
{
    const char *problem = rn_row_name_read(&self->name, change->key);
    if (problem)
        return g_strdup(problem);
    rn_row_name_begin_columns(&self->name, self->columns);
    return change->removes ? NULL
                           : rn_draft_columns(&self->drafter, change->columns, change->column_count,
                                              self->columns);
}

/* Backwards, so that only the last change of a row counts, and the first mistake is the last seen.
 */
static char *plan_all(planner *self)
{
    rn_row_order *order = self->order;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    char *refusal = NULL;
    order->keys = g_new0(char *, order->count + 1);
    for (size_t i = order->count; i-- > 0;) {
        char *problem = read_change(self, &order->changes[i]);
        GString *key = g_string_sized_new(0);
        if (problem) {
            g_free(refusal);
            refusal = problem;
            order->report.refused = i;
        } else {
            rn_row_name_append(key, &self->name);
        }
        order->keys[i] = g_string_free(key, FALSE);
        if (!refusal && g_hash_table_add(seen, order->keys[i]))
            plan(self, &order->changes[i]);
    }
    return refusal;
}

static char *check_room(const planner *self)
{
    ration_row_report *report = &self->order->report;
    size_t table_count, row_count = rn_catalog_count_rows(self->catalog, &table_count);
    size_t most = self->catalog->most_rows;
    report->room = most - MIN(row_count, most);
    if (report->added > report->room + report->removed)
        return g_strdup_printf("the tables have %zu rows, and may have %zu; remove some first",
                               row_count, most);
    if (report->added && table_count >= RATION_MAX_TABLES &&
        !(self->rows && rn_rows_count(self->rows)))
        return g_strdup_printf("there are %d tables, which is the most; empty one first",
                               RATION_MAX_TABLES);
    return NULL;
}

static ration_status carry_out(rn_catalog *catalog, rn_row_order *order, bool is_current,
                               char **error)
{
    const rn_named_rows *table = rn_catalog_find(catalog, order->table);
    const rn_table_use *use = table ? table->use : NULL;
    const rn_rows *rows = table ? table->rows : NULL;
    g_autoptr(GString) columns = g_string_new(NULL);
    g_autoptr(GPtrArray) writes = g_ptr_array_new_with_free_func(g_free);
    planner self = {catalog,
                    order,
                    rows,
                    is_current,
                    rn_row_name_for(use, rows),
                    rn_drafter_for(catalog->policy, use),
                    columns,
                    writes};
    *error = plan_all(&self);
    rn_row_name_clear(&self.name);
    rn_drafter_clear(&self.drafter);
    if (*error)
        return RATION_ERROR_REQUEST;
    if ((*error = check_room(&self)))
        return RATION_ERROR_FULL;
    if (order->is_trial || !writes->len)
        return RATION_OK;
    return rn_catalog_commit(catalog, rn_catalog_open(catalog, order->table), writes, error);
}

ration_status rn_tables_change(rn_catalog *catalog, rn_row_order *order, char **error)
{
    bool is_current;
    rn_replica_enter(&catalog->replica);
    ration_status status = rn_replica_catch_up(&catalog->replica, &is_current, error);
    if (status == RATION_OK)
        status = carry_out(catalog, order, is_current, error);
    rn_replica_leave(&catalog->replica);
    return status;
}
