/* A memo: what has been done under one idempotency key with one set of attributes. A job that has a
 * memo's claim looks there first. If its operation is a repeat, its other claims only measure.
 * Otherwise the memo is written in the same step, if the job is allowed.
 * store/redis/script/memo.lua is the twin. */
#ifndef RATION_STORE_MEMO_H
#define RATION_STORE_MEMO_H

#include "store/blob.h"

#include <glib.h>

typedef enum rn_memo_action {
    RN_MEMO_ENTER,
    RN_MEMO_CLAIM, /* the same, alone and ahead of the jobs that decide; it is pending until then */
    RN_MEMO_CONFIRM, /* ends that, and adds the delay */
    RN_MEMO_SPEND,   /* forgets the check that took the job's hold */
    RN_MEMO_ADOPT    /* it is a repeat of what this node did without Redis */
} rn_memo_action;

typedef struct rn_memo {
    rn_memo_action action;
    ration_op op;
    uint64_t variant; /* of all else in the request */
    int64_t life_us;
    uint32_t epoch; /* of the shared store's data, when that took the entry; or 0 */

    /* The answer. */
    bool is_repeat;
    bool is_pending; /* the first has yet to be decided */
    rn_hold_id hold;
    int64_t delay_us; /* what is left of it; also for a confirmation to give */
} rn_memo;

/* A table of them, which gives way to everything else in its memory, the oldest first. */
typedef struct rn_memo_table {
    rn_table *table;
    _Atomic uint64_t drop_from;
    _Atomic uint64_t forgotten_count; /* before their time */
} rn_memo_table;

/* It must not move while the table lasts. */
void rn_memo_table_init(rn_memo_table *memos, rn_table *table);

/* For the memo's open place. Fills in the answer, and says whether an entry `is_unwritten`. */
bool rn_memo_look(const rn_blob_place *place, rn_memo *memo);

/* Does what the action says, for a job that is allowed and no repeat. An entry that `is_unwritten`
 * is one that a shared store lacks. */
void rn_memo_write(rn_memo_table *memos, rn_blob_place *place, const rn_memo *memo,
                   const rn_hold_id *hold, bool is_unwritten);

/* Forgets an entry whose operation has been taken back. */
void rn_memo_undo(rn_blob_place *place, const rn_memo *memo);

/* What a repeat's other claims do. */
static inline ration_op rn_repeated_op(ration_op op)
{
    return rn_may_deny(op) ? RATION_PEEK : RATION_REPORT;
}

#endif
