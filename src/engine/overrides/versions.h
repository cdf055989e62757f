/* The overrides that this node knows, as a replica's copy. An override's version is its time of
 * creation. For the holder of the replica's turn. */
#ifndef RATION_ENGINE_OVERRIDES_VERSIONS_H
#define RATION_ENGINE_OVERRIDES_VERSIONS_H

#include "core/base/clock.h"
#include "engine/overrides/index.h"
#include "engine/replica/copy.h"

#define RN_OVERRIDES_COLLECTION "overrides"

typedef struct rn_override_versions {
    rn_override_index *index;

    /* The last removed version of each id, for as long as it or an older one would have lasted, or
     * until it is forgotten for later removals. NULL unless the store is shared. */
    rn_override_index *removed;
    GQueue removals; /* those, in the order of their removal */

    /* The times of creation between which all that are forgotten lie. */
    int64_t first_forgotten_us, last_forgotten_us;
    int64_t started_us;

    const rn_records *records;
    rn_clock *clock;
    int64_t lead_us;
} rn_override_versions;

extern const rn_copy_type rn_override_copy_type;

void rn_override_versions_init(rn_override_versions *versions, rn_override_index *index,
                               const rn_records *records, rn_clock *clock);
void rn_override_versions_destroy(rn_override_versions *versions);

/* These two turn the store's times into this node's, and back. The results are to g_free, and the
 * first is NULL for a damaged text. */
rn_override *rn_override_read_stored(rn_override_versions *versions, const char *text);
char *rn_override_write_stored(rn_override_versions *versions, const rn_override *override);

/* A change that was made on purpose. Takes over `override`, which is NULL for a removal. */
void rn_override_change(rn_override_versions *versions, const rn_override_id *id,
                        rn_override *override);

/* Remembers that this version was removed, though the index may never have had it. */
void rn_override_note_removal(rn_override_versions *versions, const rn_override *removed);

#endif
