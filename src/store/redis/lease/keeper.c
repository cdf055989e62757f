#include "store/redis/lease/keeper.h"

#include "store/redis/lease/sizing.h"

enum {
    BUSY_MISSES = 4,   /* in a second, before a key gets a lease */
    RETRY_US = 100000, /* between refills that fail */
    SWEEP_MS = 50
};

struct rn_lease_keeper {
    rn_remote *remote;
    rn_clock *clock;
    uv_timer_t sweeper;
    GQueue leases; /* the one heard of longest ago first */
    rn_task start, stop;
    bool stopping;
};

typedef struct kept_lease {
    rn_lease lease; /* first, as a slot points here */
    rn_lease_keeper *keeper;
    rn_lease_key key;
    GList link;
    int64_t heard_at_us;
    int64_t charged_at; /* the last grant, in Redis's time */

    /* For its own errands: a refill, and at last the handing back. */
    rn_remote_job job;
    rn_script_claim claim;
    rn_script_claim *claims[1];
    int64_t sent_at_us;
} kept_lease;

static int64_t now_us_of(const rn_lease_keeper *keeper)
{
    return rn_clock_now_ns(keeper->clock) / 1000;
}

static void run_errand(kept_lease *kept, ration_op op, uint64_t cost, uint64_t extra,
                       void (*done)(void *))
{
    rn_remote *remote = kept->keeper->remote;
    kept->claim.cost = cost;
    kept->claim.extra = extra;
    kept->claim.failed = false;
    kept->claim.charged_at = kept->charged_at;
    kept->job = (rn_remote_job){.script = {.op = op,
                                           .undo = op == RATION_REFUND,
                                           .now = -1,
                                           .claims = kept->claims,
                                           .claim_count = 1},
                                .deadline_ns = rn_remote_deadline_ns(remote),
                                .done = done,
                                .context = kept};
    rn_remote_run(remote, &kept->job);
}

static void free_lease(void *context)
{
    kept_lease *kept = context;
    atomic_size_t *users = kept->key.users;
    rn_return_bytes(&kept->key.leases->account, kept, sizeof *kept);
    --*users;
}

/* With the slot locked. */
static void hand_back(kept_lease *kept, rn_segment *segment, rn_state *slot)
{
    slot->lease.held = NULL;
    rn_segment_note_drain(segment, slot->at, RN_LEASE_US);
    g_queue_unlink(&kept->keeper->leases, &kept->link);
    if (kept->lease.balance)
        run_errand(kept, RATION_REFUND, kept->lease.balance, 0, free_lease);
    else
        free_lease(kept);
}

static void touch(kept_lease *kept, int64_t now_us)
{
    kept->heard_at_us = now_us;
    g_queue_unlink(&kept->keeper->leases, &kept->link);
    g_queue_push_tail_link(&kept->keeper->leases, &kept->link);
}

/* A lease that is being refilled is kept, to be looked at again when Redis has answered. */
static void retire(kept_lease *kept)
{
    rn_lease_key key = kept->key;
    ++*key.users;
    rn_segment *segment = rn_table_lock(key.leases, key.fingerprint);
    if (kept->lease.refilling)
        touch(kept, now_us_of(kept->keeper));
    else
        hand_back(kept, segment, rn_segment_find(segment, key.fingerprint));
    rn_unlock(&segment->lock);
    --*key.users;
}

static void free_keeper(uv_handle_t *sweeper)
{
    g_free(sweeper->data);
}

static void sweep(uv_timer_t *sweeper)
{
    rn_lease_keeper *keeper = sweeper->data;
    int64_t stale_us = keeper->stopping ? INT64_MAX : now_us_of(keeper) - RN_LEASE_US;
    for (guint left = keeper->leases.length; left > 0; left--) {
        kept_lease *oldest = keeper->leases.head->data;
        if (oldest->heard_at_us > stale_us)
            break;
        retire(oldest);
    }
    if (keeper->leases.length == 0 && keeper->stopping)
        uv_close((uv_handle_t *)sweeper, free_keeper);
    else if (keeper->leases.length == 0)
        uv_timer_stop(sweeper);
}

/* With the slot locked. */
static void learn(kept_lease *kept, uint64_t granted, int64_t sent_at_us, rn_script_claim *claim)
{
    int64_t now_us = now_us_of(kept->keeper);
    if (claim->failed) {
        kept->lease.refill_after_us = now_us + RETRY_US;
        return;
    }
    rn_lease_deposit(&kept->lease, granted, sent_at_us, now_us, claim);
    if (granted) {
        kept->charged_at = claim->charged_at;
        touch(kept, now_us);
    }
}

static void finish_refill(void *context)
{
    kept_lease *kept = context;
    rn_segment *segment = rn_table_lock(kept->key.leases, kept->key.fingerprint);
    kept->lease.refilling = false;
    learn(kept, kept->claim.charged ? kept->claim.cost + kept->claim.extra : 0, kept->sent_at_us,
          &kept->claim);
    rn_unlock(&segment->lock);
    if (kept->keeper->stopping)
        retire(kept);
}

static void start_refill(void *context)
{
    kept_lease *kept = context;
    kept->sent_at_us = now_us_of(kept->keeper);
    rn_segment *segment = rn_table_lock(kept->key.leases, kept->key.fingerprint);
    uint64_t missing = rn_lease_size_block(
        &kept->lease, rn_segment_find(segment, kept->key.fingerprint), kept->sent_at_us);
    kept->lease.refilling = missing > 0;
    rn_unlock(&segment->lock);
    if (missing)
        run_errand(kept, RATION_CHECK, 1, missing - 1, finish_refill);
}

static kept_lease *new_lease(rn_lease_keeper *keeper, const rn_lease_key *key,
                             const rn_script_claim *claim, int64_t now_us)
{
    kept_lease *kept = rn_take_bytes(&key->leases->account, sizeof *kept);
    if (!kept)
        return NULL;
    *kept = (kept_lease){.lease = {.limit = claim->limit,
                                   .algorithm = claim->algorithm,
                                   .filled_since_us = now_us,
                                   .remote = keeper->remote,
                                   .refill = {.run = start_refill, .context = kept}},
                         .keeper = keeper,
                         .key = *key,
                         .link = {.data = kept},
                         .heard_at_us = now_us,
                         .claim = *claim,
                         .claims = {&kept->claim}};
    kept->claim.shadow = false;
    ++*key->users;
    g_queue_push_tail_link(&keeper->leases, &kept->link);
    if (!uv_is_active((uv_handle_t *)&keeper->sweeper))
        uv_timer_start(&keeper->sweeper, sweep, SWEEP_MS, SWEEP_MS);
    return kept;
}

/* The key's slot, with this miss counted. NULL without room, and the key then stays exact. */
static rn_state *count_miss(const rn_lease_key *key, rn_segment **segment,
                            const rn_script_claim *claim, int64_t now_us)
{
    rn_state *slot = rn_segment_find(*segment, key->fingerprint);
    if (!slot && rn_table_make_room(key->leases, segment, key->fingerprint, now_us))
        slot = rn_segment_insert(*segment, key->fingerprint, &(rn_state){0});
    if (!slot)
        return NULL;
    if (rn_lease_slots.drained_at(slot) <= now_us) {
        *slot = (rn_state){.at = now_us};
        rn_segment_note_drain(*segment, now_us, RN_LEASE_US);
    }
    slot->lease.misses++;
    rn_lease_count_demand(slot, claim->limit, claim->cost);
    return slot;
}

void rn_lease_prepare(rn_lease_keeper *keeper, const rn_lease_key *key, rn_script_claim *claim)
{
    if (rn_never_fits(claim->limit, claim->cost))
        return;
    int64_t now_us = now_us_of(keeper);
    rn_segment *segment = rn_table_lock(key->leases, key->fingerprint);
    rn_state *slot = count_miss(key, &segment, claim, now_us);
    kept_lease *kept = slot ? (kept_lease *)slot->lease.held : NULL;
    bool is_outdated = kept && kept->key.users != key->users; /* its policy has been replaced */
    if (kept && !kept->lease.refilling &&
        (is_outdated || rn_lease_is_in_the_way(&kept->lease, claim->cost, now_us))) {
        hand_back(kept, segment, slot); /* which reaches Redis before the claim does */
        kept = NULL;
    }
    if (!kept && slot && slot->lease.misses >= BUSY_MISSES) {
        kept = new_lease(keeper, key, claim, now_us);
        slot->lease.held = (rn_lease *)kept;
    }
    if (kept && kept->lease.limit == claim->limit && !kept->lease.refilling &&
        claim->cost <= rn_largest_lease(claim->limit)) {
        claim->extra = rn_lease_size_block(&kept->lease, slot, now_us);
        kept->lease.refilling = claim->extra > 0;
    }
    rn_unlock(&segment->lock);
}

void rn_lease_learn(const rn_lease_key *key, ration_op op, uint64_t asked, int64_t sent_at_us,
                    rn_script_claim *claim)
{
    rn_segment *segment = rn_table_lock(key->leases, key->fingerprint);
    rn_state *slot = rn_segment_find(segment, key->fingerprint);
    kept_lease *kept = slot ? (kept_lease *)slot->lease.held : NULL;
    if (kept) {
        kept->lease.refilling &= asked == 0;
        rn_lease_outdate(&kept->lease, op);
        if (op == RATION_CHECK && kept->lease.limit == claim->limit)
            learn(kept, claim->charged ? claim->extra : 0, sent_at_us, claim);
    }
    rn_unlock(&segment->lock);
}

static void start_keeping(void *context)
{
    rn_lease_keeper *keeper = context;
    uv_timer_init(rn_remote_loop(keeper->remote), &keeper->sweeper);
    keeper->sweeper.data = keeper;
}

static void stop_keeping(void *context)
{
    rn_lease_keeper *keeper = context;
    keeper->stopping = true;
    uv_timer_start(&keeper->sweeper, sweep, 1, 1);
    sweep(&keeper->sweeper);
}

rn_lease_keeper *rn_lease_keeper_new(rn_remote *remote, rn_clock *clock)
{
    rn_lease_keeper *keeper = g_new(rn_lease_keeper, 1);
    *keeper = (rn_lease_keeper){.remote = remote,
                                .clock = clock,
                                .start = {.run = start_keeping, .context = keeper},
                                .stop = {.run = stop_keeping, .context = keeper}};
    rn_remote_post(remote, &keeper->start);
    return keeper;
}

void rn_lease_keeper_close(rn_lease_keeper *keeper)
{
    rn_remote_post(keeper->remote, &keeper->stop);
}
