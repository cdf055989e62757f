/* Gets leases from Redis, sized to demand, renews them ahead of need, and hands back what is left
 * when they run out. Except for new and close, it is for the remote's thread alone. */
#ifndef RATION_STORE_REDIS_LEASE_KEEPER_H
#define RATION_STORE_REDIS_LEASE_KEEPER_H

#include "core/base/clock.h"
#include "store/redis/lease/lease.h"

typedef struct rn_lease_keeper rn_lease_keeper;

rn_lease_keeper *rn_lease_keeper_new(rn_remote *remote, rn_table *leases, rn_clock *clock);

/* Hands back every lease. Once rn_remote_free has returned, g_free the keeper. */
void rn_lease_keeper_close(rn_lease_keeper *keeper);

/* Before a check that no lease could answer goes to Redis: asks for a lease along with it, by
 * setting the `extra` of what is sent, if the key is busy and none is on its way. */
void rn_lease_prepare(rn_lease_keeper *keeper, const rn_job *job, const rn_claim *claim,
                      rn_script_claim *sent);

/* After any claim that may lease has been to Redis. `asked` is the `extra` that it left with. A
 * denial's wait may be lengthened to the time that it is held for. */
void rn_lease_learn(rn_lease_keeper *keeper, const rn_job *job, const rn_claim *claim,
                    uint64_t asked, rn_script_claim *sent);

#endif
