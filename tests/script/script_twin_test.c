/* Seeded random traffic gets the same answers from the script as from the memory store. */
#include "core/memory/transaction.h"
#include "script/rig.h"
#include "support/random.h"
#include "util/quantity/calendar.h"

#include <inttypes.h>

enum {
    RULES = 3,
    TIERS = 3,
    KEYS = 2,
    PLAIN_KEYS = 8,
    HOLDS = 16,
    MOST_JOBS = 12, /* in a call */
    CALLS = 30      /* in a round */
};

#define LATEST_US INT64_C(8900000000000000) /* in 2252 */

typedef enum scale {
    SMALL,  /* where requests meet the edges of limits and windows exactly */
    MIDDLE, /* where products pass 2^52 back and forth */
    HUGE,
    PLAIN, /* mostly like checks of buckets and windows, which take the short cut in runs */
    LIVE   /* the same in Redis's own time, and often one to a call */
} scale;

typedef struct rule {
    uint64_t id;
    ration_algorithm algorithm;
    rn_table *table;
    int64_t period, block_for;
    bool shadow;
    bool was_reset[PLAIN_KEYS];
    rn_calendar *calendar;
    rn_limit tiers[TIERS];
} rule;

typedef struct step {
    rn_script_job job;
    rn_script_claim claims[RULES];
    rn_script_claim *pointers[RULES];
    rn_part expected[RULES];
    bool allowed;
} step;

typedef struct world {
    uint64_t first_seed, seed;
    scale scale;
    rn_memory *store;
    rule rules[RULES];
    int64_t now, earliest;
    uint64_t hold_count;
    uint64_t chosen, turn; /* of plain traffic: the rules that it meets, and a count of its jobs */
} world;

static struct {
    size_t by_reason[RATION_REASON_BLOCKED + 1];
    size_t delayed, degraded;
} seen;

static bool stays_plain(world *w)
{
    return w->scale >= PLAIN && !one_in(&w->seed, 8);
}

static uint64_t pick_count(world *w)
{
    if (w->scale == SMALL || w->scale >= PLAIN)
        return random_up_to(&w->seed, 12);
    return random_size(&w->seed, 0, w->scale == MIDDLE ? 1000000 : RATION_MAX_COUNT);
}

static int64_t pick_duration(world *w)
{
    if (w->scale == SMALL || w->scale == PLAIN)
        return 1 + (int64_t)random_up_to(&w->seed, 20);
    if (w->scale == LIVE)
        return (int64_t)random_size(&w->seed, 1000, 100000);
    if (w->scale == MIDDLE)
        return (int64_t)random_size(&w->seed, 1000 * SECOND_US, DAY_US);
    return (int64_t)random_size(&w->seed, 1, 400 * DAY_US);
}

static rn_limit pick_limit(world *w, const rule *r)
{
    rn_limit limit = {.count = pick_count(w), .period = r->period, .longest_wait = 36525 * DAY_US};
    bool is_bucket = r->algorithm <= RATION_LEAKY_BUCKET;
    limit.burst = is_bucket && limit.count && one_in(&w->seed, 2) ? pick_count(w) : limit.count;
    bool is_direct = r->id % 2;
    if (is_bucket && is_direct && one_in(&w->seed, 4))
        limit.period = pick_duration(w); /* as a request that brings its own limit may */
    if (is_bucket && one_in(&w->seed, 3) && !stays_plain(w))
        limit.max_delay = pick_duration(w);
    limit.delay_bounds_queue = r->algorithm == RATION_LEAKY_BUCKET && limit.max_delay;
    if (r->algorithm == RATION_CONCURRENCY)
        limit.hold_for = pick_duration(w);
    if (one_in(&w->seed, 2))
        limit.degrade_ppm = (uint32_t)(1 + random_up_to(&w->seed, 7)) * 125000 -
                            (uint32_t)random_up_to(&w->seed, 1);
    if (is_bucket && !is_direct && one_in(&w->seed, 2) && !stays_plain(w)) { /* as a tier may */
        limit.period = pick_duration(w);
        limit.home_period = limit.period == r->period ? 0 : r->period;
    }
    /* Redis cannot move a calendar window that a clock has gone back from, so those stay put. */
    limit.anchor_varies = r->algorithm == RATION_FIXED_WINDOW && one_in(&w->seed, 2);
    limit.has_anchor = r->calendar ? r->id % 2 : limit.anchor_varies && !one_in(&w->seed, 4);
    if (limit.has_anchor)
        limit.anchor = r->calendar ? 30 * DAY_US + 5000 * SECOND_US : pick_duration(w);
    limit.calendar_window = r->calendar ? rn_calendar_window : NULL;
    limit.calendar = r->calendar;
    return limit;
}

static void reload(world *w, rule *r)
{
    r->block_for = one_in(&w->seed, 3) && !stays_plain(w) ? pick_duration(w) : 0;
    r->shadow = one_in(&w->seed, 5) && !stays_plain(w);
    for (size_t i = 0; i < TIERS; i++)
        r->tiers[i] = pick_limit(w, r);
}

static void add_rule(world *w, rule *r, uint64_t id)
{
    static const char *const zones[] = {"UTC", "America/Havana", "Asia/Kathmandu"};
    *r = (rule){.id = id, .algorithm = random_up_to(&w->seed, RATION_CONCURRENCY)};
    while ((r->algorithm == RATION_SLIDING_LOG || r->algorithm == RATION_CONCURRENCY) &&
           stays_plain(w))
        r->algorithm = random_up_to(&w->seed, RATION_SLIDING_WINDOW);
    r->table = rn_memory_add_table(w->store, rn_algorithm_of(r->algorithm));
    r->period = r->algorithm == RATION_CONCURRENCY ? 0 : pick_duration(w);
    if (r->algorithm == RATION_FIXED_WINDOW && w->scale != SMALL && one_in(&w->seed, 2)) {
        const char *zone = zones[random_up_to(&w->seed, G_N_ELEMENTS(zones) - 1)];
        r->calendar = rn_calendar_new(zone, RN_CALENDAR_DAY + random_up_to(&w->seed, 3));
        r->period = DAY_US;
    }
    reload(w, r);
}

static void move_time(world *w, const step *previous)
{
    const rule *r = &w->rules[random_up_to(&w->seed, RULES - 1)];
    uint64_t span = (uint64_t)(r->period ? r->period : r->tiers[0].hold_for);
    int64_t advised = previous ? previous->expected[0].outcome.retry_after : 0;
    if (advised > 0 && advised < 800 * DAY_US && one_in(&w->seed, 3))
        w->now += advised - (int64_t)random_up_to(&w->seed, 1);
    else if (one_in(&w->seed, 15))
        w->now -= (int64_t)random_size(&w->seed, 0, 2 * span);
    else if (one_in(&w->seed, 2))
        w->now += (int64_t)random_size(&w->seed, 0, one_in(&w->seed, 8) ? 2 * span : span / 4);
    w->now = CLAMP(w->now, w->earliest, LATEST_US);
}

static uint64_t pick_cost(world *w, const rn_limit *limit)
{
    if (stays_plain(w))
        return 1 + w->first_seed % 2;
    if (one_in(&w->seed, 10))
        return pick_count(w);
    return one_in(&w->seed, 3) ? 1 : random_up_to(&w->seed, limit->burst / 3 + 1);
}

static void add_claim(world *w, step *s, const rule *r)
{
    size_t place = s->job.claim_count++;
    uint64_t key = stays_plain(w) ? 1 + w->turn % (r->id == RULES - 1 ? 1 : PLAIN_KEYS)
                                  : 1 + random_up_to(&w->seed, KEYS - 1);
    bool is_other = one_in(&w->seed, 4) && !stays_plain(w);
    const rn_limit *limit = &r->tiers[is_other ? random_up_to(&w->seed, TIERS - 1) : 0];
    uint64_t cost = pick_cost(w, limit);
    s->claims[place] = (rn_script_claim){.rule_id = r->id,
                                         .digest = {{(unsigned char)key}},
                                         .algorithm = r->algorithm,
                                         .limit = limit,
                                         .cost = cost,
                                         .block_for = r->block_for,
                                         .shadow = r->shadow};
    s->pointers[place] = &s->claims[place];
    s->expected[place] = (rn_part){.table = r->table,
                                   .fingerprint = rn_memory_fingerprint(w->store, &key, sizeof key),
                                   .limit = limit,
                                   .cost = cost,
                                   .block_for = r->block_for,
                                   .shadow = r->shadow};
}

static ration_op pick_op(world *w)
{
    static const ration_op ops[] = {RATION_PEEK,    RATION_PEEK,   RATION_CHARGE, RATION_CHARGE,
                                    RATION_REFUND,  RATION_REFUND, RATION_RESET,  RATION_REPORT,
                                    RATION_RELEASE, RATION_RELEASE};
    uint64_t place = random_up_to(&w->seed, 2 * G_N_ELEMENTS(ops) + 4);
    return place < G_N_ELEMENTS(ops) ? ops[place] : RATION_CHECK;
}

static void plan(world *w, step *s)
{
    ration_op op = stays_plain(w) ? RATION_CHECK : pick_op(w);
    uint64_t hold =
        op == RATION_RELEASE ? w->hold_count - random_up_to(&w->seed, HOLDS) : ++w->hold_count;
    s->job =
        (rn_script_job){.op = op,
                        .vetoed = op == RATION_CHECK && one_in(&w->seed, 12) && !stays_plain(w),
                        .now = w->scale == LIVE ? -1 : w->now,
                        .hold = {{hold, ~hold}},
                        .claims = s->pointers};
    uint64_t chosen = one_in(&w->seed, 2) ? 1 : 1 + random_up_to(&w->seed, (1U << RULES) - 2);
    chosen = w->chosen = w->chosen && stays_plain(w) ? w->chosen : chosen;
    w->turn++;
    for (size_t i = 0; i < RULES; i++) {
        const rule *r = &w->rules[i];
        if (chosen >> i & 1)
            add_claim(w, s, r);
    }
}

/* Two accidents of memory's bookkeeping show only if time goes back over them, so it does not.
 * Memory may drop expired holds to make room for a check that is then denied. And a key that was
 * reset keeps its slot, where an operation that leaves it unused still notes the time. */
static void limit_going_back(world *w, const step *s, size_t place)
{
    const rn_script_claim *claim = &s->claims[place];
    bool *was_reset = &w->rules[claim->rule_id].was_reset[claim->digest.bytes[0] - 1];
    if (s->job.op == RATION_RESET)
        *was_reset = true;
    else if (s->expected[place].outcome.reset_after > 0)
        *was_reset = false;
    else if (*was_reset)
        w->earliest = w->now;
    if (!s->allowed && claim->algorithm == RATION_CONCURRENCY)
        w->earliest = w->now;
}

static void run_in_memory(world *w, step *s)
{
    rn_part *claims[RULES];
    for (size_t i = 0; i < RULES; i++)
        claims[i] = &s->expected[i];
    rn_transaction transaction = {s->job.op, s->job.vetoed, w->now, &s->job.hold};
    s->allowed = rn_transact(&transaction, claims, s->job.claim_count);

    for (size_t i = 0; i < s->job.claim_count; i++)
        limit_going_back(w, s, i);
}

static char *describe(ration_reason reason, bool charged, const rn_outcome *outcome)
{
    return g_strdup_printf("reason %d, charged %d, retry_after %" PRId64 ", reset_after %" PRId64
                           ", delay %" PRId64 ", remaining %" PRIu64 ", used %" PRIu64
                           ", degraded %d",
                           reason, charged, outcome->retry_after, outcome->reset_after,
                           outcome->delay, outcome->remaining, outcome->used, outcome->degraded);
}

static void compare(const world *w, const step *s, size_t place)
{
    const rn_script_claim *got = &s->claims[place];
    const rn_part *expected = &s->expected[place];
    bool charged = s->job.op == RATION_CHARGE ||
                   (s->job.op == RATION_CHECK && s->allowed && !expected->reason);
    g_autofree char *in_memory = describe(expected->reason, charged, &expected->outcome);
    g_autofree char *in_redis = describe(got->reason, got->charged, &got->outcome);
    if (got->failed || strcmp(in_memory, in_redis) != 0)
        fail_msg("seed %" PRIu64 ", algorithm %d, operation %d, failed %d\nmemory: %s\nRedis:  %s",
                 w->first_seed, got->algorithm, s->job.op, got->failed, in_memory, in_redis);
    if (charged)
        assert_int_equal(got->charged_at, expected->now);
    if (got->algorithm == RATION_SLIDING_WINDOW)
        assert_int_equal(got->outcome.previous, expected->outcome.previous);
    if (got->algorithm == RATION_SLIDING_LOG || got->algorithm == RATION_CONCURRENCY)
        assert_int_equal(got->outcome.frees_after, expected->outcome.frees_after);
    seen.by_reason[got->reason]++;
    seen.delayed += got->outcome.delay > 0;
    seen.degraded += got->outcome.degraded;
}

static void run_call(world *w)
{
    step steps[MOST_JOBS];
    rn_script_job *jobs[MOST_JOBS];
    bool is_live = w->scale == LIVE;
    size_t count = is_live && !one_in(&w->seed, 3) ? 1 : 1 + random_up_to(&w->seed, MOST_JOBS - 1);
    for (size_t i = 0; i < count; i++) {
        if (!is_live && (i == 0 || !stays_plain(w)))
            move_time(w, i ? &steps[i - 1] : NULL);
        plan(w, &steps[i]);
        if (!is_live)
            run_in_memory(w, &steps[i]);
        jobs[i] = &steps[i].job;
    }
    rig_run(jobs, count);
    for (size_t i = 0; i < count; i++) {
        if (is_live) {
            w->now = steps[i].claims[0].told.at;
            run_in_memory(w, &steps[i]);
        }
        for (size_t j = 0; j < jobs[i]->claim_count; j++)
            compare(w, &steps[i], j);
    }
    rig_assert_all_expire();
}

static void run_round(uint64_t seed, scale size)
{
    world w = {.first_seed = seed, .seed = seed, .scale = size};
    assert_int_equal(rn_memory_new(0, &w.store), RATION_OK);
    w.now = (int64_t)random_size(&w.seed, 0, LATEST_US);
    for (size_t i = 0; i < RULES; i++)
        add_rule(&w, &w.rules[i], i);
    rig_command("FLUSHALL");
    rig_use_epoch(size == LIVE);
    for (int call = 0; call < CALLS; call++) {
        if (one_in(&w.seed, 6))
            reload(&w, &w.rules[random_up_to(&w.seed, RULES - 1)]);
        run_call(&w);
    }
    for (size_t i = 0; i < RULES; i++) {
        rn_memory_remove_table(w.rules[i].table);
        if (w.rules[i].calendar)
            rn_calendar_free(w.rules[i].calendar);
    }
    rn_memory_free(w.store);
}

/* RATION_ROUNDS asks for a longer search. */
static void run_rounds(scale size)
{
    const char *asked = g_getenv("RATION_ROUNDS");
    uint64_t rounds = asked ? g_ascii_strtoull(asked, NULL, 10) : 80;
    memset(&seen, 0, sizeof seen);
    for (uint64_t round = 0; round < rounds; round++)
        run_round(3 * round + size, size);
    assert_true(seen.by_reason[RATION_REASON_NONE] > rounds);
    assert_true(seen.by_reason[RATION_REASON_LIMIT] > rounds && seen.degraded > rounds);
    uint64_t least = size >= PLAIN ? 0 : rounds;
    assert_true(seen.by_reason[RATION_REASON_BLOCKED] > least && seen.delayed > least);
}

TEST(small_limits_agree)
{
    run_rounds(SMALL);
}

TEST(limits_around_the_end_of_plain_numbers_agree)
{
    run_rounds(MIDDLE);
}

TEST(huge_limits_agree)
{
    run_rounds(HUGE);
}

TEST(runs_of_plain_checks_agree)
{
    run_rounds(PLAIN);
}

TEST(plain_checks_in_real_time_agree)
{
    run_rounds(LIVE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_limits_agree),
        cmocka_unit_test(limits_around_the_end_of_plain_numbers_agree),
        cmocka_unit_test(huge_limits_agree),
        cmocka_unit_test(runs_of_plain_checks_agree),
        cmocka_unit_test(plain_checks_in_real_time_agree),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
