/* One claim, while this node answers it in Redis's place: the key's share, and the writes that its
 * charges leave. For the files of share.h. */
#ifndef RATION_STORE_REDIS_STANDBY_TURN_H
#define RATION_STORE_REDIS_STANDBY_TURN_H

#include "store/redis/standby/arrears.h"

typedef struct rn_turn {
    rn_backlog *backlog;
    const rn_script_job *job;
    rn_script_claim *claim;
    rn_known_key *key;
    rn_arrears *arrears;
    const rn_algorithm *algorithm;
    rn_limit share;
    int64_t now_us;
    unsigned node_count;
    const rn_hold_id *hold;
} rn_turn;

/* Opens the key's arrears. These three are false without memory. */
bool rn_turn_begin(rn_turn *self, rn_backlog *backlog, const rn_script_job *job,
                   rn_script_claim *claim);
bool rn_turn_start_share(const rn_turn *self);
bool rn_turn_reserve(const rn_turn *self, const rn_limit *limit);

rn_outcome rn_turn_ask(const rn_turn *self, const rn_limit *limit, ration_op op, uint64_t cost,
                       const rn_hold_id *hold);
int64_t rn_turn_blocked_for(const rn_turn *self);
bool rn_turn_is_refilling(const rn_turn *self); /* after a pause */

/* Gives the claim the answer that follows from what its share said. */
void rn_turn_answer(const rn_turn *self, rn_outcome outcome);

/* Each of these leaves at most one write. */
void rn_turn_charge(const rn_turn *self, ration_op op);
void rn_turn_owe_refund(const rn_turn *self, uint64_t units);
void rn_turn_release(const rn_turn *self);
void rn_turn_renew_hold(const rn_turn *self);

#endif
