/* A node's own copy of a collection of records, as a replica sees it. Each record has a version,
 * which is greater for a later one. One thread at a time makes these calls. */
#ifndef RATION_ENGINE_REPLICA_COPY_H
#define RATION_ENGINE_REPLICA_COPY_H

#include "store/records.h"

/* The latest that a copy knows of an id. */
typedef struct rn_known {
    int64_t version;
    bool is_removal; /* of that version; only the copy of a shared store remembers those */
    bool is_loaded;  /* it has been taken since `begin_load` */
} rn_known;

/* A place in a walk through a copy. Start from zero. */
typedef struct rn_copy_place {
    uint64_t part, offset;
} rn_copy_place;

typedef struct rn_copy_type {
    const char *collection;
    const char *noun; /* one record, for messages: "an override" */

    /* Takes a record, or its absence, whatever it knew before. False if the record is damaged, and
     * so counts as absent. */
    bool (*take)(void *copy, const rn_record *record);

    /* Sees a record that was put back or found after a loss, before `know` is asked of its id, and
     * may work out that it was removed. NULL in a copy that forgets no removal. */
    void (*recall)(void *copy, const rn_record *record);

    /* These two return false for an id that it does not know, and for a text that is damaged. */
    bool (*know)(void *copy, const char *id, rn_known *known);
    bool (*read_version)(void *copy, const char *text, int64_t *version);

    /* What it knows of an id, to g_free, or NULL. Its expiry is counted from now. */
    rn_record *(*write)(void *copy, const char *id);

    /* The second adds the ids, to g_free, of some records or removals that have not been taken
     * since the first, and moves `place` past them. It returns false after the last. */
    void (*begin_load)(void *copy);
    bool (*list_unloaded)(void *copy, bool lists_removals, rn_copy_place *place, GPtrArray *ids);

    /* Does a bounded share of its own work, after the replica has caught up. True if it should be
     * called again at once. */
    bool (*tidy)(void *copy);
} rn_copy_type;

#endif
