/* Named entries in the order in which they expire: the slots that checks hold, or the values that
 * are counted. */
#ifndef RATION_CORE_ALGORITHM_HOLDS_H
#define RATION_CORE_ALGORITHM_HOLDS_H

#include "core/algorithm/algorithm.h"

typedef struct rn_hold {
    int64_t expiry;
    uint64_t cost; /* 0 once it is removed */
    rn_hold_id id;
} rn_hold;

/* The holds that have not expired: a range of the stored ones, and their sum. The first and the
 * last of the range are not removed. */
typedef struct rn_live_holds {
    struct rn_holds *stored; /* NULL if there is no room for any */
    size_t first, end;
    uint64_t used;
} rn_live_holds;

rn_live_holds rn_holds_open(const rn_state *state, int64_t now);

/* NULL if there is none. */
const rn_hold *rn_holds_find(const rn_live_holds *live, const rn_hold_id *id);

/* These two are followed by rn_holds_store. Adding needs rn_holds_reserve, or a removal. */
void rn_holds_add(rn_live_holds *live, rn_hold added);
void rn_holds_remove(rn_live_holds *live, const rn_hold *found);
void rn_holds_store(const rn_live_holds *live, rn_state *state, int64_t now);

/* Sets `retry_after` if the ask's cost does not fit. */
void rn_holds_judge(const rn_live_holds *live, const rn_limit *limit, const rn_ask *ask,
                    rn_outcome *outcome);

void rn_holds_finish(const rn_live_holds *live, const rn_limit *limit, int64_t now,
                     rn_outcome *outcome);

/* The rest of an rn_algorithm. */
int64_t rn_holds_drained_at(const rn_state *state);
bool rn_holds_reserve(const rn_limit *limit, rn_state *state, int64_t now, rn_account *account);
void rn_holds_discard(rn_state *state, rn_account *account);
void rn_holds_trim(rn_state *state, rn_account *account);
uint64_t rn_holds_list(const rn_state *state, int64_t from, rn_entry_fn visit, void *context);

#define RN_HOLDS                                                                                   \
    .names_entries = true, .refill_after = rn_frees_after, .drained_at = rn_holds_drained_at,      \
    .reserve = rn_holds_reserve, .discard = rn_holds_discard, .trim = rn_holds_trim,               \
    .needs_reserve = true, .list = rn_holds_list

#endif
