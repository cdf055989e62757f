/* Reservations and fair shares while this node answers in Redis's place. It keeps books and shares
 * of its own, in its memory, as the memory store would. For the files of share.h. */
#ifndef RATION_STORE_REDIS_STANDBY_ANNEXES_H
#define RATION_STORE_REDIS_STANDBY_ANNEXES_H

#include "store/redis/standby/turn.h"

/* For a claim that has the answer to a peek. Only a check that `is_final` may take the turn. */
void rn_turn_judge_share(const rn_turn *self, bool is_final);

/* After any operation, given what the share had in use before it. */
void rn_turn_follow(const rn_turn *self, uint64_t used_before);

/* Settles or renews a reservation. Unless this node made it, only Redis can do that later. */
void rn_turn_return_reservation(const rn_turn *self);

/* Takes back a check that made one here. False, having done nothing, for any other. */
bool rn_turn_undo_reservation(const rn_turn *self);

#endif
