/* Takes a store's records into the index, and works out what a shared store has lost. Of the
 * versions of an override the one created last wins, and a removal wins over what it removed. For
 * one thread at a time. */
#ifndef RATION_ENGINE_OVERRIDES_MERGE_H
#define RATION_ENGINE_OVERRIDES_MERGE_H

#include "engine/overrides/index.h"
#include "store/records.h"

typedef struct rn_merge {
    rn_override_index *index;

    /* The last removed version of each id, for as long as it or an older one would have lasted.
     * NULL unless the store is shared. */
    rn_override_index *removed;
    int64_t lead_us; /* of the times in the store, which the owner keeps up to date */
    GQueue owed;     /* what is to be put back */
    bool is_loading;
    bool has_lost; /* what this load lacks or has older was lost, not removed */
} rn_merge;

void rn_merge_init(rn_merge *merge, rn_override_index *index, bool is_shared);
void rn_merge_destroy(rn_merge *merge);

/* A change that was made on purpose. Takes over `override`, which is NULL for a removal. */
void rn_merge_change(rn_merge *merge, const rn_override_id *id, rn_override *override,
                     int64_t now_us);

/* Remembers that this version was removed, though the index may never have had it. */
void rn_merge_removal(rn_merge *merge, const rn_override *removed, int64_t now_us);

/* During a full load the old overrides stay in force. False if a record was damaged. */
bool rn_merge_page(rn_merge *merge, const rn_record_page *page, int64_t now_us);

/* Puts back some of what is owed, and sets `count` to how many it sent. After a failure they are
 * still owed. */
ration_status rn_merge_put_back(rn_merge *merge, rn_records *records, const char *collection,
                                int64_t now_us, size_t *count, char **error);

#endif
