/* Records that only this process changes. It adds expiry and a log of the latest changes to a plain
 * table, which a store provides. */
#ifndef RATION_STORE_LOCAL_RECORDS_H
#define RATION_STORE_LOCAL_RECORDS_H

#include "store/records.h"

#define RN_LOCAL_CHANGES_KEPT 1024

/* These are called one at a time, and return NULL or a sentence to g_free. */
typedef struct rn_record_table {
    /* Adds the id's record to `found`, if there is one. */
    char *(*find)(void *context, const char *collection, const char *id, GPtrArray *found);

    /* Adds up to `most` records. `cursor` is NULL at the start; replace it to mark the last. */
    char *(*scan)(void *context, const char *collection, char **cursor, guint most,
                  GPtrArray *found);

    /* Stores or removes all of them, in order, or none. */
    char *(*write)(void *context, const char *collection, const GPtrArray *records);

    GDestroyNotify free_context;   /* or NULL */
    char *(*scrub)(void *context); /* as in rn_records; NULL if a removal leaves no trace */
} rn_record_table;

/* `name` and `table` must outlast it. */
rn_records *rn_local_records_new(const char *name, const rn_record_table *table, void *context);

#endif
