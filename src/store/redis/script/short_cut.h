/* Which jobs quick_jobs.lua can decide, and what it needs to know of their claims. */
#ifndef RATION_STORE_REDIS_SCRIPT_SHORT_CUT_H
#define RATION_STORE_REDIS_SCRIPT_SHORT_CUT_H

#include "store/redis/script/wire.h"

bool rn_has_short_cut(const rn_script_job *job);

/* What a claim adds to the use in its record. */
double rn_charge_of(const rn_script_claim *claim);

/* For a run of this job alone. `redis_now` is an estimate. */
rn_wire_short_cut rn_short_cut_of(const rn_script_job *job, const rn_script_claim *claim,
                                  int64_t redis_now);

/* Both are claims with short cuts, as they are sent. If the job is the next of that run, the run
 * takes it in. */
bool rn_join_run(void *run, const void *job, size_t claim_count);

#endif
