/* Takes a store's records into a copy, and works out what a shared store has lost. Of the versions
 * of a record the latest wins, and a removal wins over what it removed. For one thread at a time.
 */
#ifndef RATION_ENGINE_REPLICA_MERGE_H
#define RATION_ENGINE_REPLICA_MERGE_H

#include "engine/replica/copy.h"

/* What is being looked through for records that the store lacks. Removals go first, as they keep
 * out what other nodes put back wrongly. */
typedef enum rn_mending {
    RN_MENDING_NOTHING,
    RN_MENDING_RECORDS,
    RN_MENDING_REMOVALS
} rn_mending;

/* Start with the first two, and zero. */
typedef struct rn_merge {
    const rn_copy_type *type;
    void *copy;
    bool is_loading;
    bool has_lost; /* what this load lacks or has older was lost, not removed */
    GQueue owed;   /* what is to be put back next */
    rn_mending mending;
    rn_copy_place mended;
} rn_merge;

void rn_merge_destroy(rn_merge *merge);

/* During a full load the old records stay in force. False if a record was damaged. */
bool rn_merge_page(rn_merge *merge, const rn_record_page *page);

static inline bool rn_merge_owes(const rn_merge *merge)
{
    return merge->owed.length || merge->mending;
}

/* Puts back some of what is owed, and sets `count` to how many it sent. After a failure they are
 * still owed. */
ration_status rn_merge_put_back(rn_merge *merge, rn_records *records, size_t *count, char **error);

#endif
