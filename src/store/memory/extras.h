/* The memory store's part in memos, annexes and ledgers, whose locks it holds around a job's
 * counters. */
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

/* Marks of a receipt that was not kept in this process: its key has been emptied since, or not. */
#define RN_RECEIPT_VOID (UINT64_MAX - 1)
#define RN_RECEIPT_WHOLE (UINT64_MAX - 2)

/* Each of these is built around the next, and the last two say whether the job was allowed. */
void rn_extras_run(const rn_extras *extras, const rn_job *job);
bool rn_extras_run_annexes(const rn_extras *extras, const rn_job *job);
bool rn_extras_run_ledgers(const rn_extras *extras, rn_job job);

ration_status rn_extras_read_ledgers(rn_store *store, rn_ledger_query *query, GPtrArray *found,
                                     char **error);

#endif
