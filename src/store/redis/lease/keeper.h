/* Gets leases from Redis, sized to demand, renews them ahead of need, and hands back what is left
 * when they run out. Except for new and close, it is for the remote's thread alone. */
#ifndef RATION_STORE_REDIS_LEASE_KEEPER_H
#define RATION_STORE_REDIS_LEASE_KEEPER_H

#include "core/base/clock.h"
#include "store/redis/lease/lease.h"

typedef struct rn_lease_keeper rn_lease_keeper;

typedef struct rn_lease_key {
    rn_table *leases;
    uint64_t fingerprint;
    atomic_size_t *users; /* while this is above 0, the table and the claim's limit last */
} rn_lease_key;

rn_lease_keeper *rn_lease_keeper_new(rn_remote *remote, rn_clock *clock);

/* Hands back every lease. The keeper is gone once rn_remote_free has returned. */
void rn_lease_keeper_close(rn_lease_keeper *keeper);

/* Before a check that no lease could answer goes to Redis: asks for a lease along with it, by
 * setting the claim's `extra`, if the key is busy and none is on its way. */
void rn_lease_prepare(rn_lease_keeper *keeper, const rn_lease_key *key, rn_script_claim *claim);

/* After any claim of a leased rule has been to Redis, having left at `sent_at_us`. `asked` is the
 * `extra` that it left with. A denial's wait may be lengthened to the time that it is held for. */
void rn_lease_learn(const rn_lease_key *key, ration_op op, uint64_t asked, int64_t sent_at_us,
                    rn_script_claim *claim);

#endif
