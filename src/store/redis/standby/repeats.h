/* This node's own memos, which stand in for those in Redis. It keeps one for each that it has
 * written there, and those of what it did while Redis gave no answer. For the remote's thread. */
#ifndef RATION_STORE_REDIS_STANDBY_REPEATS_H
#define RATION_STORE_REDIS_STANDBY_REPEATS_H

#include "store/redis/standby/arrears.h"

/* Both take a job whose first claim is a memo's. The first has Redis adopt an entry that it lacks.
 * The second follows Redis's answer, or decides the whole job in its place. */
void rn_repeats_before(rn_backlog *backlog, const rn_script_job *job);
void rn_repeats_after(rn_backlog *backlog, const rn_script_job *job, uint32_t epoch,
                      int64_t now_us);

#endif
