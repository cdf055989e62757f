#include "engine/tables/catalog.h"

#include "engine/tables/row_text.h"

static void free_table(void *data)
{
    rn_named_rows *table = data;
    rn_rows_free(table->rows);
    g_free(table->name);
    g_free(table);
}

void rn_catalog_init(rn_catalog *catalog, const rn_copy_type *type)
{
    *catalog = (rn_catalog){.most_rows = RATION_MAX_ROWS,
                            .id_room = g_string_new(NULL),
                            .column_room = g_string_new(NULL),
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .tables = g_ptr_array_new_with_free_func(free_table),
                            .tables_by_name = g_hash_table_new(g_str_hash, g_str_equal)};
    rn_replica_init(&catalog->replica, type, catalog);
}

void rn_catalog_destroy(rn_catalog *catalog)
{
    rn_replica_destroy(&catalog->replica);
    ration_policy_free(catalog->policy);
    g_string_free(catalog->id_room, TRUE);
    g_string_free(catalog->column_room, TRUE);
    g_hash_table_destroy(catalog->tables_by_name);
    g_ptr_array_unref(catalog->tables);
}

rn_named_rows *rn_catalog_at(rn_catalog *catalog, size_t index)
{
    pthread_mutex_lock(&catalog->lock);
    rn_named_rows *table = index < catalog->tables->len ? catalog->tables->pdata[index] : NULL;
    pthread_mutex_unlock(&catalog->lock);
    return table;
}

rn_named_rows *rn_catalog_find(rn_catalog *catalog, const char *name)
{
    pthread_mutex_lock(&catalog->lock);
    rn_named_rows *table = g_hash_table_lookup(catalog->tables_by_name, name);
    pthread_mutex_unlock(&catalog->lock);
    return table;
}

rn_named_rows *rn_catalog_open(rn_catalog *catalog, const char *name)
{
    pthread_mutex_lock(&catalog->lock);
    rn_named_rows *table = g_hash_table_lookup(catalog->tables_by_name, name);
    if (!table) {
        table = g_new(rn_named_rows, 1);
        *table = (rn_named_rows){.name = g_strdup(name), .rows = rn_rows_new()};
        g_ptr_array_add(catalog->tables, table);
        g_hash_table_insert(catalog->tables_by_name, table->name, table);
    }
    pthread_mutex_unlock(&catalog->lock);
    return table;
}

size_t rn_catalog_count_rows(rn_catalog *catalog, size_t *table_count)
{
    size_t count = *table_count = 0;
    const rn_named_rows *table;
    for (size_t i = 0; (table = rn_catalog_at(catalog, i)); i++) {
        count += rn_rows_count(table->rows);
        *table_count += rn_rows_count(table->rows) > 0;
    }
    return count;
}

static bool reads_keys_anew(const rn_table_use *old, const rn_table_use *next)
{
    return next && (!old || old->is_secret != next->is_secret ||
                    !rn_are_normalised_alike(old->by, next->by));
}

void rn_catalog_set_policy(rn_catalog *catalog, ration_policy *policy)
{
    for (guint i = 0; policy && i < policy->tables->len; i++)
        rn_catalog_open(catalog, ((const rn_table_use *)policy->tables->pdata[i])->name);
    rn_named_rows *table;
    for (size_t i = 0; (table = rn_catalog_at(catalog, i)); i++) {
        const rn_table_use *use = rn_policy_find_table(policy, table->name);
        table->needs_review |= reads_keys_anew(table->use, use) &&
                               rn_rows_count(table->rows) + rn_rows_removal_count(table->rows) > 0;
        table->use = use;
    }
    ration_policy_free(atomic_exchange(&catalog->policy, policy ? rn_policy_hold(policy) : NULL));
}

static bool is_misplaced(const rn_named_rows *table, const rn_row *row)
{
    if (!table->use)
        return false;
    g_auto(rn_row_name) name = rn_row_name_for(table->use, table->rows);
    return rn_row_name_move(&name, row);
}

/* The removal of a misplaced row is not remembered, as its key may be a secret. */
void rn_catalog_take(rn_catalog *catalog, rn_named_rows *table, const rn_row *row)
{
    bool is_in_place = !is_misplaced(table, row);
    bool is_kept = !row->is_removal || (is_in_place && catalog->is_shared &&
                                        rn_rows_removal_count(table->rows) < RATION_MAX_ROWS);
    table->needs_review |= is_kept && !is_in_place;
    rn_rows_put(table->rows, rn_row_key_of(row), is_kept ? row : NULL, catalog->load);
}

rn_row *rn_removal_of(const rn_row *row)
{
    return rn_removal_new(rn_row_key_of(row), row->version,
                          g_get_monotonic_time() + RN_REMOVAL_KEPT_US);
}

int64_t rn_catalog_next_version(const rn_catalog *catalog, const rn_row *old)
{
    int64_t offset_us = catalog->replica.records->clock_offset_us;
    int64_t now_us = offset_us ? g_get_monotonic_time() + offset_us : g_get_real_time();
    return MAX(now_us, old ? old->version + 1 : 0);
}

static ration_status store(const rn_catalog *catalog, const char *table, const GPtrArray *changes,
                           char **error)
{
    rn_records *records = catalog->replica.records;
    g_autoptr(GPtrArray) each = g_ptr_array_new_full(changes->len, g_free);
    g_autoptr(GString) id = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < changes->len; i++) {
        const rn_row *row = changes->pdata[i];
        rn_row_append_id(g_string_truncate(id, 0), table, rn_row_key_of(row));
        rn_row_append_text(g_string_truncate(text, 0), row);
        ration_text kept = row->is_removal ? (ration_text){0} : (ration_text){text->str, text->len};
        g_ptr_array_add(each,
                        rn_record_new((ration_text){id->str, id->len}, kept, catalog->lifetime_us));
    }
    return records->put_all(records, RN_TABLES_COLLECTION, (const rn_record *const *)each->pdata,
                            each->len, 0, error);
}

ration_status rn_catalog_commit(rn_catalog *catalog, rn_named_rows *table, const GPtrArray *changes,
                                char **error)
{
    if (!changes->len)
        return RATION_OK;
    ration_status status = catalog->replica.records->is_in_memory
                               ? RATION_OK
                               : store(catalog, table->name, changes, error);
    if (status != RATION_OK)
        return status;
    for (guint i = 0; i < changes->len; i++)
        rn_catalog_take(catalog, table, changes->pdata[i]);
    rn_replica_note_change(&catalog->replica);
    return RATION_OK;
}
