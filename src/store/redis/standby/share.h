/* Answers in Redis's place. A key goes on from what Redis last told of it, this node spends its
 * share of what was left, and whatever changes is noted to be written later. */
#ifndef RATION_STORE_REDIS_STANDBY_SHARE_H
#define RATION_STORE_REDIS_STANDBY_SHARE_H

#include "store/redis/standby/arrears.h"

/* Answers the failed claims of a job, all or nothing, as far as their `standby` allows and there is
 * memory. Those become `stood_in`. Returns whether a check of several claims is allowed. */
bool rn_share_decide(rn_backlog *backlog, const rn_script_job *job);

/* Takes back a charge that was `stood_in`. */
void rn_share_undo(rn_backlog *backlog, const rn_script_job *job, rn_script_claim *claim);

/* Drops the writes that are not on their way, and closes the arrears. */
void rn_share_forget(rn_backlog *backlog, rn_arrears *arrears);

#endif
