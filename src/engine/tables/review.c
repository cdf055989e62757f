#include "engine/tables/review.h"

#include "engine/tables/row_text.h"

#define BUCKETS_PER_STEP 128

static rn_named_rows *find_due(rn_catalog *catalog)
{
    rn_named_rows *table;
    for (size_t i = 0; (table = rn_catalog_at(catalog, i)); i++) {
        if (table->needs_review || table->is_in_review || table->needs_scrub)
            break;
    }
    return table;
}

bool rn_review_is_due(rn_catalog *catalog)
{
    return find_due(catalog) != NULL;
}

/* Of the versions that the changes so far and the table have for a key. */
static int64_t latest_version(const rn_named_rows *table, const GPtrArray *changes, rn_row_key key)
{
    const rn_row *known = rn_rows_find(table->rows, key);
    for (guint i = 0; i < changes->len; i++) {
        if (rn_row_has_key(changes->pdata[i], key))
            known = changes->pdata[i];
    }
    return known ? known->version : -1;
}

/* Where two rows come to have one key the later stays, as it would have under this policy. */
static void plan_move(const rn_catalog *catalog, const rn_named_rows *table,
                      const rn_row_name *name, const rn_row *row, GPtrArray *changes)
{
    if (latest_version(table, changes, name->key) < row->version) {
        g_autoptr(GString) columns = g_string_new(NULL);
        rn_row_name_begin_columns(name, columns);
        g_string_append_len(columns, rn_row_columns(row).data, (gssize)rn_row_columns(row).size);
        g_ptr_array_add(changes, rn_row_new(name->key, (ration_text){columns->str, columns->len},
                                            row->version));
    }
    /* The removal of a record that was put back stays in a shared store, under its id. */
    if (name->is_secret && catalog->is_shared)
        g_ptr_array_add(changes, g_memdup2(row, row->size));
    g_ptr_array_add(changes, rn_removal_of(row));
}

static ration_status review_next(rn_catalog *catalog, rn_named_rows *table, char **error)
{
    g_autoptr(GPtrArray) changes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) room = g_string_new(NULL);
    g_auto(rn_row_name) name = rn_row_name_for(table->use, NULL);
    uint64_t place = table->reviewed;
    bool has_more = table->use != NULL;
    for (size_t i = 0; has_more && i < BUCKETS_PER_STEP; i++) {
        has_more = rn_rows_walk(table->rows, &place, room);
        RN_EACH_ROW (row, room->str, room->len) {
            if (!rn_row_name_move(&name, row))
                continue;
            if (row->is_removal)
                g_ptr_array_add(changes, rn_removal_of(row));
            else
                plan_move(catalog, table, &name, row, changes);
        }
    }
    table->needs_scrub |= name.is_secret && changes->len;
    ration_status status = rn_catalog_commit(catalog, table, changes, error);
    if (status == RATION_OK) {
        table->reviewed = place;
        table->is_in_review = has_more;
    }
    return status;
}

static ration_status take_step(rn_catalog *catalog, rn_named_rows *table, char **error)
{
    if (table->needs_review && !table->is_in_review) {
        table->needs_review = false;
        table->is_in_review = true;
        table->reviewed = 0;
    }
    if (table->is_in_review)
        return review_next(catalog, table, error);
    rn_records *records = catalog->replica.records;
    ration_status status = records->scrub(records, RN_TABLES_COLLECTION, error);
    table->needs_scrub = status != RATION_OK;
    return status;
}

bool rn_review_some(rn_catalog *catalog)
{
    rn_named_rows *table = find_due(catalog);
    g_autofree char *error = NULL;
    if (!table || take_step(catalog, table, &error) == RATION_OK)
        return table != NULL;
    rn_replica_warn(&catalog->replica,
                    "the keys of the table %s are not yet all stored as the policy reads them: %s",
                    table->name, error);
    return false;
}
