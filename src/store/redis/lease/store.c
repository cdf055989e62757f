#include "store/redis/lease/store.h"

#include "store/redis/lease/keeper.h"
#include "store/redis/store.h"

typedef struct lease_store {
    rn_store store;
    rn_store *redis;
    rn_table *leases; /* NULL if there was no memory, and all is then decided exactly */
    rn_lease_keeper *keeper;
} lease_store;

static bool may_lease(const lease_store *self, const rn_claim *claim)
{
    return claim->options.may_lease && !claim->options.peeks && !claim->options.any_of &&
           !claim->options.overdraft && self->leases;
}

/* How many units were asked for each claim's lease. They follow Redis's room. */
static uint64_t *asked_units(const lease_store *self, const rn_job *job)
{
    return (void *)((char *)job->room + job->count * self->redis->room_per_claim);
}

static size_t divide(rn_store *store, rn_claim **claims, size_t count)
{
    rn_store *redis = ((lease_store *)store)->redis;
    return redis->type->divide(redis, claims, count);
}

static bool apply(rn_store *store, rn_job *job)
{
    lease_store *self = (lease_store *)store;
    size_t left = 0;
    for (size_t i = 0; i < job->count; i++) {
        rn_claim *claim = job->claims[i];
        if (!may_lease(self, claim) || !rn_lease_ask(self->leases, job, claim))
            job->claims[left++] = claim;
        else if (claim->answer.reason && job->op == RATION_CHECK && !claim->options.shadow)
            job->vetoed = true;
    }
    job->count = left;
    return left == 0 || self->redis->type->apply(self->redis, job);
}

static bool undo(rn_store *store, rn_job *job)
{
    lease_store *self = (lease_store *)store;
    size_t left = 0;
    for (size_t i = 0; i < job->count; i++) {
        rn_claim *claim = job->claims[i];
        if (!claim->receipt_mark || !rn_lease_undo(self->leases, claim))
            job->claims[left++] = claim;
    }
    job->count = left;
    return left == 0 || self->redis->type->undo(self->redis, job);
}

static void finish(rn_store *store, rn_batch *batch)
{
    rn_store *redis = ((lease_store *)store)->redis;
    redis->type->finish(redis, batch);
}

static void ask_for_leases(void *context, rn_job *job)
{
    lease_store *self = context;
    bool spends = job->op == RATION_CHECK && !job->undoes && !job->vetoed;
    for (size_t i = 0; i < job->count; i++) {
        rn_script_claim *sent = rn_redis_store_sent(job, i);
        if (spends && may_lease(self, job->claims[i]))
            rn_lease_prepare(self->keeper, job, job->claims[i], sent);
        asked_units(self, job)[i] = sent->extra;
    }
}

static void take_in_leases(void *context, rn_job *job)
{
    lease_store *self = context;
    for (size_t i = 0; i < job->count; i++) {
        if (may_lease(self, job->claims[i]))
            rn_lease_learn(self->keeper, job, job->claims[i], asked_units(self, job)[i],
                           rn_redis_store_sent(job, i));
    }
    /* Redis may have denied a check for the very units that it had just leased to this node. Any
     * other claim of the job was left uncharged by that denial, which must then stand. */
    rn_claim *claim = job->claims[0];
    const rn_script_claim *sent = rn_redis_store_sent(job, 0);
    if (job->count == 1 && job->op == RATION_CHECK && !job->undoes && !job->vetoed &&
        !sent->failed && !sent->stood_in && !sent->charged && sent->reason &&
        may_lease(self, claim) && rn_lease_ask(self->leases, job, claim) && !claim->answer.reason)
        job->count = 0;
}

static ration_status read_ledgers(rn_store *store, rn_ledger_query *query, GPtrArray *found,
                                  char **error)
{
    rn_store *redis = ((lease_store *)store)->redis;
    return redis->type->read_ledgers(redis, query, found, error);
}

static void check_health(rn_store *store, ration_store_health *health)
{
    rn_store *redis = ((lease_store *)store)->redis;
    redis->type->check_health(redis, health);
}

static void assume_nodes(rn_store *store, unsigned count)
{
    rn_store *redis = ((lease_store *)store)->redis;
    redis->type->assume_nodes(redis, count);
}

static bool is_caught_up(rn_store *store)
{
    rn_store *redis = ((lease_store *)store)->redis;
    return redis->type->is_caught_up(redis);
}

static char *close_store(rn_store *store, const GPtrArray *counters, int64_t now_us)
{
    lease_store *self = (lease_store *)store;
    rn_lease_keeper_close(self->keeper);
    char *error = self->redis->type->close(self->redis, counters, now_us);
    g_free(self->keeper);
    rn_memory_remove_table(self->leases);
    g_free(self);
    return error;
}

rn_store *rn_lease_store_new(rn_store *redis, rn_memory *memory, rn_clock *clock)
{
    static const rn_store_type type = {
        "redis",
        .divide = divide,
        .apply = apply,
        .undo = undo,
        .finish = finish,
        .read_ledgers = read_ledgers,
        .check_health = check_health,
        .assume_nodes = assume_nodes,
        .is_caught_up = is_caught_up,
        .close = close_store,
    };
    lease_store *self = g_new(lease_store, 1);
    rn_table *leases = rn_memory_add_table(memory, &rn_lease_demand);
    *self = (lease_store){{&type, redis->room_per_claim + sizeof(uint64_t), redis->records},
                          redis,
                          leases,
                          rn_lease_keeper_new(rn_redis_store_remote(redis), leases, clock)};
    rn_redis_store_hook(redis, (rn_redis_hooks){ask_for_leases, take_in_leases, self});
    return &self->store;
}
