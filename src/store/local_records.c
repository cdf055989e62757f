#include "store/local_records.h"

#include <inttypes.h>
#include <pthread.h>

/* Each change looks at so many records and drops the expired, which keeps those to about an eighth.
 */
#define SWEPT_PER_CHANGE 8

typedef struct change_log {
    uint64_t next; /* starts at random, so that a version from another run fits no change */
    uint64_t first;
    char *ids[RN_LOCAL_CHANGES_KEPT]; /* a ring */
    char *sweep_cursor;
} change_log;

typedef struct local_records {
    rn_records records; /* first, as callers hand back this pointer */
    const rn_record_table *table;
    void *context;
    pthread_mutex_t lock;
    GHashTable *logs; /* by collection */
} local_records;

static void free_log(void *data)
{
    change_log *log = data;
    for (size_t i = 0; i < RN_LOCAL_CHANGES_KEPT; i++)
        g_free(log->ids[i]);
    g_free(log->sweep_cursor);
    g_free(log);
}

static change_log *enter(local_records *self, const char *collection)
{
    pthread_mutex_lock(&self->lock);
    change_log *log = g_hash_table_lookup(self->logs, collection);
    if (!log) {
        log = g_new0(change_log, 1);
        log->first = log->next = ((uint64_t)g_random_int() << 30) + 1;
        g_hash_table_insert(self->logs, g_strdup(collection), log);
    }
    return log;
}

static ration_status leave(local_records *self, char *cause, char **error)
{
    pthread_mutex_unlock(&self->lock);
    *error = cause;
    return cause ? RATION_ERROR_STORE : RATION_OK;
}

/* `cursor` becomes NULL at the end. */
static char *scan(local_records *self, const char *collection, char **cursor, guint most,
                  GPtrArray *found)
{
    char *cause = self->table->scan(self->context, collection, cursor, most, found);
    if (found->len < most)
        g_clear_pointer(cursor, g_free);
    return cause;
}

static void keep_only(GPtrArray *records, bool live, int64_t now_us)
{
    for (guint i = records->len; i-- > 0;) {
        if ((((rn_record *)records->pdata[i])->expires_us > now_us) != live)
            g_ptr_array_remove_index_fast(records, i);
    }
}

static ration_status get(rn_records *records, const char *collection, const char *id,
                         int64_t now_us, rn_record **record, char **error)
{
    local_records *self = (local_records *)records;
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    enter(self, collection);
    char *cause = self->table->find(self->context, collection, id, found);
    keep_only(found, true, now_us);
    *record = found->len && !cause ? g_ptr_array_steal_index(found, 0) : NULL;
    return leave(self, cause, error);
}

static void log_change(change_log *log, const char *changed)
{
    char **id = &log->ids[log->next++ % RN_LOCAL_CHANGES_KEPT];
    g_free(*id);
    *id = g_strdup(changed);
    log->first = MAX(log->first + RN_LOCAL_CHANGES_KEPT, log->next) - RN_LOCAL_CHANGES_KEPT;
}

static ration_status put_all(rn_records *records, const char *collection,
                             const rn_record *const *each, size_t count, int64_t now_us,
                             char **error)
{
    local_records *self = (local_records *)records;
    g_autoptr(GPtrArray) batch = g_ptr_array_new_with_free_func(g_free);
    change_log *log = enter(self, collection);
    g_free(scan(self, collection, &log->sweep_cursor, SWEPT_PER_CHANGE, batch));
    keep_only(batch, false, now_us);
    for (guint i = 0; i < batch->len; i++)
        ((rn_record *)batch->pdata[i])->text = NULL;
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(batch, g_memdup2(each[i], sizeof *each[i]));
    char *cause = self->table->write(self->context, collection, batch);
    for (size_t i = 0; i < count && !cause; i++)
        log_change(log, each[i]->id);
    return leave(self, cause, error);
}

static ration_status put(rn_records *records, const char *collection, const rn_record *record,
                         int64_t now_us, char **error)
{
    return put_all(records, collection, &record, 1, now_us, error);
}

static ration_status scrub(rn_records *records, const char *collection, char **error)
{
    local_records *self = (local_records *)records;
    enter(self, collection);
    return leave(self, self->table->scrub ? self->table->scrub(self->context) : NULL, error);
}

static ration_status remove_record(rn_records *records, const char *collection, const char *id,
                                   int64_t now_us, char **error)
{
    return put(records, collection, &(rn_record){.id = id}, now_us, error);
}

static char *read_log(local_records *self, const char *collection, const change_log *log,
                      uint64_t *next, int64_t now_us, GPtrArray *found)
{
    char *cause = NULL;
    while (!cause && *next < log->next && found->len < RN_RECORDS_PER_PAGE) {
        const char *id = log->ids[(*next)++ % RN_LOCAL_CHANGES_KEPT];
        guint at = found->len;
        cause = self->table->find(self->context, collection, id, found);
        if (found->len == at)
            g_ptr_array_add(found, rn_record_new(ration_text_of(id), (ration_text){0}, 0));
        else if (((rn_record *)found->pdata[at])->expires_us <= now_us)
            ((rn_record *)found->pdata[at])->text = NULL;
    }
    return cause;
}

/* A version is the number of the next change, and during a full load a space and the cursor. */
static ration_status changes(rn_records *records, const char *collection, int64_t now_us,
                             rn_record_page *page, char **error)
{
    local_records *self = (local_records *)records;
    char *rest;
    uint64_t next = g_ascii_strtoull(page->version ? page->version : "", &rest, 10);
    g_autofree char *cursor = *rest ? g_strdup(rest + 1) : NULL;
    g_auto(rn_record_page) read = {.records = g_ptr_array_new_with_free_func(g_free)};

    const change_log *log = enter(self, collection);
    read.starts_over = !cursor && (next < log->first || next > log->next);
    char *cause;
    if (cursor || read.starts_over) {
        next = cursor ? next : log->next;
        cause = scan(self, collection, &cursor, RN_RECORDS_PER_PAGE, read.records);
        keep_only(read.records, true, now_us);
        read.has_more = cursor != NULL;
    } else {
        cause = read_log(self, collection, log, &next, now_us, read.records);
        read.has_more = next < log->next;
    }
    read.version =
        g_strdup_printf("%" PRIu64 "%s%s", next, cursor ? " " : "", cursor ? cursor : "");
    if (!cause)
        rn_record_page_replace(page, &read);
    return leave(self, cause, error);
}

static void free_records(rn_records *records)
{
    local_records *self = (local_records *)records;
    if (self->table->free_context)
        self->table->free_context(self->context);
    g_hash_table_destroy(self->logs);
    pthread_mutex_destroy(&self->lock);
    g_free(self);
}

rn_records *rn_local_records_new(const char *name, const rn_record_table *table, void *context)
{
    local_records *self = g_new(local_records, 1);
    *self = (local_records){
        {name, false, get, put, remove_record, put_all, scrub, changes, .free = free_records},
        table,
        context,
        PTHREAD_MUTEX_INITIALIZER,
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_log)};
    return &self->records;
}
