/* All tables that a node knows, and the one way in which their rows change. Except where noted,
 * these calls and fields are for the holder of the replica's turn. */
#ifndef RATION_ENGINE_TABLES_CATALOG_H
#define RATION_ENGINE_TABLES_CATALOG_H

#include "engine/replica/replica.h"
#include "engine/tables/row_name.h"

/* How long a removal is remembered, so that a store which has lost it can be told again. */
#define RN_REMOVAL_KEPT_US (7 * RN_DAY_US)

/* It lasts as long as the catalog. Any thread may read the first two. */
typedef struct rn_named_rows {
    char *name;
    rn_rows *rows;

    const rn_table_use *use; /* by the catalog's policy, or NULL */
    bool needs_review;       /* some row may not be where that policy would put it */
    bool is_in_review, needs_scrub;
    uint64_t reviewed, swept; /* places in two walks */
} rn_named_rows;

typedef struct rn_catalog {
    rn_replica replica;
    ration_policy *_Atomic policy; /* held; NULL if it reads no table */
    size_t most_rows;              /* RATION_MAX_ROWS */
    int64_t lifetime_us;           /* of a row in the store */
    bool is_shared; /* the store is, which may be closed before the rows are packed */
    uint8_t load;
    GString *id_room, *column_room;

    pthread_mutex_t lock; /* for the next two */
    GPtrArray *tables;    /* which are only added to */
    GHashTable *tables_by_name;
} rn_catalog;

/* For the owning thread. The catalog is the `copy` of that type. */
void rn_catalog_init(rn_catalog *catalog, const rn_copy_type *type);
void rn_catalog_destroy(rn_catalog *catalog);

/* Any thread may call these four. The first two give NULL if there is none. */
rn_named_rows *rn_catalog_at(rn_catalog *catalog, size_t index);
rn_named_rows *rn_catalog_find(rn_catalog *catalog, const char *name);
rn_named_rows *rn_catalog_open(rn_catalog *catalog, const char *name);
size_t rn_catalog_count_rows(rn_catalog *catalog, size_t *table_count); /* of those with rows */

/* Takes another policy, or NULL, and marks the tables whose keys it reads in a new way. */
void rn_catalog_set_policy(rn_catalog *catalog, ration_policy *policy);

/* Takes a row or a removal into memory. */
void rn_catalog_take(rn_catalog *catalog, rn_named_rows *table, const rn_row *row);

/* A removal of that row, to g_free. */
rn_row *rn_removal_of(const rn_row *row);

/* A version for a row that is written now, in place of `old` or NULL. */
int64_t rn_catalog_next_version(const rn_catalog *catalog, const rn_row *old);

/* Makes the changes, each an rn_row, in the store and then in memory. After a failure, with `error`
 * to g_free, only a shared store may have some, which then come as any other node's do. */
ration_status rn_catalog_commit(rn_catalog *catalog, rn_named_rows *table, const GPtrArray *changes,
                                char **error);

#endif
