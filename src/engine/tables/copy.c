#include "engine/tables/copy.h"

#include "engine/tables/review.h"
#include "engine/tables/row_text.h"

#define BUCKETS_PER_STEP 256

/* The row or removal of an id, or NULL. */
static const rn_row *find(rn_catalog *catalog, const char *id, rn_named_rows **table)
{
    const char *name;
    rn_row_key key;
    *table =
        rn_row_read_id(id, catalog->id_room, &name, &key) ? rn_catalog_find(catalog, name) : NULL;
    return *table ? rn_rows_find((*table)->rows, key) : NULL;
}

static void take_absence(rn_catalog *catalog, const char *id)
{
    rn_named_rows *table;
    const rn_row *old = find(catalog, id, &table);
    g_autofree rn_row *removal = old && !old->is_removal ? rn_removal_of(old) : NULL;
    if (removal)
        rn_catalog_take(catalog, table, removal);
}

static bool take(void *copy, const rn_record *record)
{
    rn_catalog *catalog = copy;
    const char *name;
    rn_row_key key;
    ration_text columns;
    int64_t version;
    if (!record->text || !rn_row_read_id(record->id, catalog->id_room, &name, &key) ||
        !rn_row_read_version(record->text, &version) ||
        !rn_row_read_columns(record->text, catalog->column_room, &columns)) {
        take_absence(catalog, record->id);
        return !record->text;
    }
    g_autofree rn_row *row =
        record->is_removal
            ? rn_removal_new(key, version,
                             g_get_monotonic_time() + MIN(record->expires_us, RN_REMOVAL_KEPT_US))
            : rn_row_new(key, columns, version);
    rn_catalog_take(catalog, rn_catalog_open(catalog, name), row);
    return true;
}

static bool know(void *copy, const char *id, rn_known *known)
{
    rn_catalog *catalog = copy;
    rn_named_rows *table;
    const rn_row *row = find(catalog, id, &table);
    if (row)
        *known = (rn_known){row->version, row->is_removal, row->load == catalog->load};
    return row != NULL;
}

static bool read_version(void *copy G_GNUC_UNUSED, const char *text, int64_t *version)
{
    return rn_row_read_version(text, version);
}

static rn_record *write_record(void *copy, const char *id)
{
    rn_catalog *catalog = copy;
    rn_named_rows *table;
    const rn_row *row = find(catalog, id, &table);
    if (!row)
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    rn_row_append_text(text, row);
    return rn_record_new(ration_text_of(id), (ration_text){text->str, text->len},
                         row->is_removal ? rn_removal_until_us(row) - g_get_monotonic_time()
                                         : catalog->lifetime_us);
}

static void begin_load(void *catalog)
{
    ((rn_catalog *)catalog)->load++;
}

static bool list_unloaded(void *copy, bool lists_removals, rn_copy_place *place, GPtrArray *ids)
{
    rn_catalog *catalog = copy;
    const rn_named_rows *table = rn_catalog_at(catalog, place->part);
    if (!table)
        return false;
    g_autoptr(GString) room = g_string_new(NULL);
    bool has_more = !lists_removals || rn_rows_removal_count(table->rows);
    for (size_t i = 0; has_more && i < BUCKETS_PER_STEP; i++) {
        has_more = rn_rows_walk(table->rows, &place->offset, room);
        RN_EACH_ROW (row, room->str, room->len) {
            if (row->is_removal != lists_removals || row->load == catalog->load)
                continue;
            GString *id = g_string_new(NULL);
            rn_row_append_id(id, table->name, rn_row_key_of(row));
            g_ptr_array_add(ids, g_string_free(id, FALSE));
        }
    }
    if (!has_more)
        *place = (rn_copy_place){.part = place->part + 1};
    return true;
}

static void forget_old_removals(rn_named_rows *table, GString *room)
{
    int64_t now_us = g_get_monotonic_time();
    for (size_t i = 0; rn_rows_removal_count(table->rows) && i < BUCKETS_PER_STEP; i++) {
        rn_rows_walk(table->rows, &table->swept, room);
        RN_EACH_ROW (row, room->str, room->len) {
            if (row->is_removal && rn_removal_until_us(row) <= now_us)
                rn_rows_put(table->rows, rn_row_key_of(row), NULL, 0);
        }
    }
}

static bool tidy(void *copy)
{
    rn_catalog *catalog = copy;
    rn_named_rows *table;
    for (size_t i = 0; (table = rn_catalog_at(catalog, i)); i++)
        forget_old_removals(table, catalog->column_room);
    return catalog->is_shared && rn_review_some(catalog);
}

const rn_copy_type rn_table_copy_type = {.collection = RN_TABLES_COLLECTION,
                                         .noun = "a row of a table",
                                         .take = take,
                                         .know = know,
                                         .read_version = read_version,
                                         .write = write_record,
                                         .begin_load = begin_load,
                                         .list_unloaded = list_unloaded,
                                         .tidy = tidy};
