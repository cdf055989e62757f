/* How large a lease is, and what an answer from Redis makes of it. Call with its state locked. */
#ifndef RATION_STORE_REDIS_LEASE_SIZING_H
#define RATION_STORE_REDIS_LEASE_SIZING_H

#include "store/redis/lease/lease.h"

/* Sizes the lease by the state's demand, and returns how many units are missing from it. */
uint64_t rn_lease_resize(rn_lease *lease, rn_state *state, int64_t now_us);

/* Takes in the answer to a check that left at `sent_at_us` and got `units` for the lease. A
 * denial's wait in the claim may be lengthened to the time that it is held for. */
void rn_lease_deposit(rn_lease *lease, uint64_t units, int64_t sent_at_us, int64_t now_us,
                      rn_script_claim *claim);

/* Whether Redis would deny this cost only for the units that this node holds. */
bool rn_lease_is_in_the_way(const rn_lease *lease, uint64_t cost, int64_t now_us);

#endif
