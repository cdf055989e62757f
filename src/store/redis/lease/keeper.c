#include "store/redis/lease/keeper.h"

#include "store/redis/lease/sizing.h"

enum {
    BUSY_MISSES = 4,   /* in a second, before a key gets a lease */
    RETRY_US = 100000, /* between refills that fail */
    SWEEP_MS = 50
};

struct rn_lease_keeper {
    rn_remote *remote;
    rn_table *table;
    rn_clock *clock;
    uint64_t made_count;
    uv_timer_t sweeper;
    GQueue leases; /* the one heard of longest ago first */
    rn_task start, stop;
    bool stopping;
};

typedef struct kept_lease {
    rn_lease lease; /* first, as a state points here */
    rn_lease_keeper *keeper;
    uint64_t hash;
    GList link;
    int64_t heard_at_us;

    /* For its own jobs: a refill, and at last the handing back. */
    rn_remote_job job;
    rn_script_claim claim;
    rn_script_claim *claims[1];
    int64_t sent_at_us;
} kept_lease;

static int64_t now_us_of(const rn_lease_keeper *keeper)
{
    return rn_clock_now_ns(keeper->clock) / 1000;
}

static void send_own_job(kept_lease *kept, ration_op op, void (*done)(void *))
{
    const rn_lease_keeper *keeper = kept->keeper;
    kept->claim.failed = false;
    kept->job =
        (rn_remote_job){.script = {.op = op,
                                   .undo = op == RATION_REFUND,
                                   .now = keeper->clock->injected.now_ns ? now_us_of(keeper) : -1,
                                   .claims = kept->claims,
                                   .claim_count = 1},
                        .done = done,
                        .context = kept};
    rn_remote_run(keeper->remote, &kept->job);
}

static void free_lease(void *context)
{
    kept_lease *kept = context;
    --*kept->lease.holders;
    rn_return_bytes(&kept->keeper->table->account, kept, sizeof *kept);
}

/* With the state locked. */
static void hand_back(kept_lease *kept, rn_segment *segment, rn_state *state)
{
    state->lease.held = NULL;
    rn_segment_note_drain(segment, state->at, RN_LEASE_US);
    g_queue_unlink(&kept->keeper->leases, &kept->link);
    if (kept->lease.balance == 0) {
        free_lease(kept);
        return;
    }
    kept->lease.grant.cost = kept->lease.balance;
    kept->claim.extra = 0;
    rn_script_claim_undo(&kept->claim, &kept->lease.grant);
    send_own_job(kept, RATION_REFUND, free_lease);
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
    rn_segment *segment = rn_table_lock(kept->keeper->table, kept->hash);
    if (kept->lease.refilling)
        touch(kept, now_us_of(kept->keeper));
    else
        hand_back(kept, segment, rn_segment_find(segment, kept->hash));
    rn_unlock(&segment->lock);
}

static void end_probe(void *context)
{
    kept_lease *kept = context;
    rn_segment *segment = rn_table_lock(kept->keeper->table, kept->hash);
    kept->lease.refilling = false;
    rn_unlock(&segment->lock);
    if (!kept->claim.failed)
        retire(kept);
}

/* Units cannot be handed back again if the answer is lost, as that could free them twice. So they
 * wait until Redis is seen to answer. */
static void retire_if_heard(kept_lease *kept)
{
    rn_segment *segment = rn_table_lock(kept->keeper->table, kept->hash);
    bool probes = kept->lease.balance && !kept->lease.refilling && !kept->keeper->stopping;
    kept->lease.refilling |= probes;
    rn_unlock(&segment->lock);
    if (!probes) {
        retire(kept);
        return;
    }
    touch(kept, now_us_of(kept->keeper));
    kept->claim.cost = kept->claim.extra = 0;
    send_own_job(kept, RATION_REPORT, end_probe);
}

static void sweep(uv_timer_t *sweeper)
{
    rn_lease_keeper *keeper = sweeper->data;
    int64_t stale_us = keeper->stopping ? INT64_MAX : now_us_of(keeper) - RN_LEASE_US;
    for (guint left = keeper->leases.length; left > 0; left--) {
        kept_lease *oldest = keeper->leases.head->data;
        if (oldest->heard_at_us > stale_us)
            break;
        retire_if_heard(oldest);
    }
    if (keeper->leases.length == 0 && keeper->stopping)
        uv_close((uv_handle_t *)sweeper, NULL);
    else if (keeper->leases.length == 0)
        uv_timer_stop(sweeper);
}

/* With the state locked. */
static void learn(kept_lease *kept, uint64_t granted, int64_t sent_at_us, rn_script_claim *claim)
{
    int64_t now_us = now_us_of(kept->keeper);
    bool is_paused = !claim->failed && claim->reason == RATION_REASON_PAUSED;
    if (is_paused)
        rn_lease_outdate(&kept->lease, RATION_PAUSE);
    if (claim->failed || claim->stood_in || is_paused) {
        kept->lease.refill_after_us = now_us + RETRY_US;
        return;
    }
    rn_lease_deposit(&kept->lease, granted, sent_at_us, now_us, claim);
    if (granted)
        touch(kept, now_us);
}

static void finish_refill(void *context)
{
    kept_lease *kept = context;
    rn_segment *segment = rn_table_lock(kept->keeper->table, kept->hash);
    kept->lease.refilling = false;
    learn(kept,
          kept->claim.charged && !kept->claim.reason ? kept->claim.cost + kept->claim.extra : 0,
          kept->sent_at_us, &kept->claim);
    rn_unlock(&segment->lock);
    if (kept->keeper->stopping)
        retire(kept);
}

static void start_refill(void *context)
{
    kept_lease *kept = context;
    kept->sent_at_us = now_us_of(kept->keeper);
    rn_segment *segment = rn_table_lock(kept->keeper->table, kept->hash);
    uint64_t missing =
        rn_lease_resize(&kept->lease, rn_segment_find(segment, kept->hash), kept->sent_at_us);
    kept->lease.refilling = missing > 0;
    rn_unlock(&segment->lock);
    if (missing == 0)
        return;
    kept->claim.cost = 1;
    kept->claim.extra = missing - 1;
    send_own_job(kept, RATION_CHECK, finish_refill);
}

static kept_lease *new_lease(rn_lease_keeper *keeper, const rn_job *job, const rn_claim *claim,
                             const rn_script_claim *sent, int64_t now_us)
{
    kept_lease *kept = rn_take_bytes(&keeper->table->account, sizeof *kept);
    if (!kept)
        return NULL;
    *kept = (kept_lease){.lease = {.limit = claim->limit,
                                   .revision = claim->options.revision,
                                   .holders = job->holders,
                                   .is_window = !claim->counter->algorithm->is_bucket,
                                   .serial = ++keeper->made_count << 32 | 1,
                                   .remote = keeper->remote,
                                   .refill = {.run = start_refill, .context = kept}},
                         .keeper = keeper,
                         .hash = rn_claim_hash(claim),
                         .link = {.data = kept},
                         .heard_at_us = now_us,
                         .claim = *sent,
                         .claims = {&kept->claim}};
    kept->claim.limit = &kept->lease.limit;
    kept->claim.shadow = false;
    kept->claim.standby = RN_STANDBY_NONE;
    ++*job->holders;
    g_queue_push_tail_link(&keeper->leases, &kept->link);
    if (!uv_is_active((uv_handle_t *)&keeper->sweeper))
        uv_timer_start(&keeper->sweeper, sweep, SWEEP_MS, SWEEP_MS);
    return kept;
}

/* The key's state, with this miss counted. NULL without room, and the key then stays exact. */
static rn_state *count_miss(rn_table *table, rn_segment **segment, const rn_claim *claim,
                            int64_t now_us)
{
    rn_state *state = rn_segment_find(*segment, rn_claim_hash(claim));
    if (!state && rn_table_make_room(table, segment, rn_claim_hash(claim), now_us))
        state = rn_segment_insert(*segment, rn_claim_hash(claim), &(rn_state){0});
    if (!state)
        return NULL;
    if (rn_lease_demand.drained_at(state) <= now_us) {
        *state = (rn_state){.at = now_us};
        rn_segment_note_drain(*segment, now_us, RN_LEASE_US);
    }
    state->lease.misses++;
    rn_lease_count_demand(state, &claim->limit, claim->cost);
    return state;
}

void rn_lease_prepare(rn_lease_keeper *keeper, const rn_job *job, const rn_claim *claim,
                      rn_script_claim *sent)
{
    if (rn_never_fits(&claim->limit, claim->cost))
        return;
    int64_t now_us = now_us_of(keeper);
    rn_segment *segment = rn_table_lock(keeper->table, rn_claim_hash(claim));
    rn_state *state = count_miss(keeper->table, &segment, claim, now_us);
    kept_lease *kept = state ? (kept_lease *)state->lease.held : NULL;
    if (kept && !kept->lease.refilling &&
        (rn_lease_is_outdated(&kept->lease, job, claim) ||
         rn_lease_is_in_the_way(&kept->lease, claim->cost, now_us))) {
        hand_back(kept, segment, state); /* which reaches Redis before the claim does */
        kept = NULL;
    }
    if (!kept && state && state->lease.misses >= BUSY_MISSES) {
        kept = new_lease(keeper, job, claim, sent, now_us);
        state->lease.held = (rn_lease *)kept;
    }
    if (kept && rn_lease_suits(&kept->lease, job, claim) && !kept->lease.refilling &&
        claim->cost <= rn_largest_lease(&claim->limit)) {
        sent->extra = rn_lease_resize(&kept->lease, state, now_us);
        kept->lease.refilling = sent->extra > 0;
    }
    rn_unlock(&segment->lock);
}

void rn_lease_learn(rn_lease_keeper *keeper, const rn_job *job, const rn_claim *claim,
                    uint64_t asked, rn_script_claim *sent)
{
    ration_op op = job->undoes ? RATION_REFUND : job->op;
    rn_segment *segment = rn_table_lock(keeper->table, rn_claim_hash(claim));
    const rn_state *state = rn_segment_find(segment, rn_claim_hash(claim));
    kept_lease *kept = state ? (kept_lease *)state->lease.held : NULL;
    if (kept) {
        kept->lease.refilling &= asked == 0;
        rn_lease_outdate(&kept->lease, op);
        if (op == RATION_CHECK && rn_lease_suits(&kept->lease, job, claim))
            learn(kept, sent->charged ? sent->extra : 0, job->now_us, sent);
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

rn_lease_keeper *rn_lease_keeper_new(rn_remote *remote, rn_table *leases, rn_clock *clock)
{
    rn_lease_keeper *keeper = g_new(rn_lease_keeper, 1);
    *keeper = (rn_lease_keeper){.remote = remote,
                                .table = leases,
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
