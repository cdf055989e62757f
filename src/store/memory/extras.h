/* The memory store's part in ledgers and memos, whose locks it holds around a job's counters. */
#ifndef RATION_STORE_MEMORY_EXTRAS_H
#define RATION_STORE_MEMORY_EXTRAS_H

#include "store/store.h"

/* Runs a job as if its claims had no extras, and says whether it was allowed. */
typedef bool rn_plain_run(rn_store *store, const rn_job *job);

typedef struct rn_extras {
    rn_store *store;
    rn_plain_run *run;
    size_t plain_room; /* for each claim; RN_EXTRAS_ROOM more follows that of all */
    rn_memo_table *memos;
} rn_extras;

#define RN_EXTRAS_ROOM (sizeof(rn_blob_place) + 2 * sizeof(uint64_t))

void rn_extras_run(const rn_extras *extras, const rn_job *job);

ration_status rn_extras_read_ledgers(rn_store *store, rn_ledger_query *query, GPtrArray *found,
                                     char **error);

#endif
