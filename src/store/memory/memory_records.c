#include "store/memory/memory_records.h"

#include "store/local_records.h"

static int compare_ids(const void *left, const void *right, void *context G_GNUC_UNUSED)
{
    return strcmp(left, right);
}

/* A collection is a tree, as a scan must keep its place while records come and go. */
static GTree *tree_of(GHashTable *trees, const char *collection)
{
    if (!g_hash_table_contains(trees, collection))
        g_hash_table_insert(trees, g_strdup(collection),
                            g_tree_new_full(compare_ids, NULL, NULL, g_free));
    return g_hash_table_lookup(trees, collection);
}

static rn_record *copy(const rn_record *record)
{
    return rn_record_new(ration_text_of(record->id), ration_text_of(record->text),
                         record->expires_us);
}

static char *find(void *trees, const char *collection, const char *id, GPtrArray *found)
{
    const rn_record *record = g_tree_lookup(tree_of(trees, collection), id);
    if (record)
        g_ptr_array_add(found, copy(record));
    return NULL;
}

static char *scan(void *trees, const char *collection, char **cursor, guint most, GPtrArray *found)
{
    GTree *tree = tree_of(trees, collection);
    GTreeNode *node = *cursor ? g_tree_upper_bound(tree, *cursor) : g_tree_node_first(tree);
    for (; node && found->len < most; node = g_tree_node_next(node)) {
        g_ptr_array_add(found, copy(g_tree_node_value(node)));
        g_free(*cursor);
        *cursor = g_strdup(g_tree_node_key(node));
    }
    return NULL;
}

static char *write_all(void *trees, const char *collection, const GPtrArray *records)
{
    GTree *tree = tree_of(trees, collection);
    for (guint i = 0; i < records->len; i++) {
        const rn_record *record = records->pdata[i];
        rn_record *kept = record->text ? copy(record) : NULL;
        if (kept)
            g_tree_replace(tree, (char *)kept->id, kept);
        else
            g_tree_remove(tree, record->id);
    }
    return NULL;
}

rn_records *rn_memory_records_new(void)
{
    static const rn_record_table table = {find, scan, write_all,
                                          (GDestroyNotify)g_hash_table_destroy, NULL};
    rn_records *records = rn_local_records_new(
        "memory", &table,
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_tree_unref));
    records->is_in_memory = true;
    return records;
}
