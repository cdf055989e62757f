/* Settlements, pauses, distinct values and growing blocks against plain models, which keep all that
 * happened and work each answer out anew. */
#include "support/model.h"
#include "upstream/node.h"

enum {
    STEPS = 300,
    COUNT = 1000,
    VALUES = 120
};

#define PERIOD_US (10 * SECOND_US)
#define HOLD_US (25 * SECOND_US)

static store_kind kind_of(uint64_t seed)
{
    return seed % 8 == 0 ? IN_REDIS : IN_MEMORY;
}

static void pass_time(uint64_t *seed, int64_t most_us)
{
    if (one_in(seed, 2))
        now_ns += (int64_t)random_size(seed, 0, (uint64_t)most_us) * 1000;
}

/* ---- Settlements ---- */

typedef struct history {
    model_limit limit;
    size_t count;
    struct charge {
        int64_t at, expires;
        uint64_t cost; /* as settled so far */
        char *ticket;
    } charges[STEPS];
} history;

/* Had every check cost from the start what it has turned out to. */
static uint64_t true_use(const history *past)
{
    model_key *key = g_new0(model_key, 1);
    for (const struct charge *each = past->charges; each < past->charges + past->count; each++) {
        model_touch(&past->limit, key, each->at);
        model_charge(&past->limit, key, each->at, each->cost, 0);
    }
    model_limit ample = past->limit;
    ample.burst = 1000 * COUNT;
    ample.count = rn_is_bucket(ample.algorithm) ? COUNT : ample.burst;
    uint64_t used = ample.burst - model_remaining(&ample, key, now_us());
    g_free(key);
    return used;
}

static void settle_one(node *self, history *past, struct charge *charge, uint64_t cost)
{
    uint64_t before = node_used(self, ""), later = 0;
    for (struct charge *each = charge + 1; each < past->charges + past->count; each++)
        later += each->cost;
    bool is_good = now_us() < charge->expires;
    assert_int_equal(node_settle(self, charge->ticket, cost)->allowed, is_good);
    uint64_t difference = is_good && cost < charge->cost ? charge->cost - cost : 0;
    if (is_good && cost > charge->cost)
        past->charges[past->count++] = (struct charge){now_us(), .cost = cost - charge->cost};
    else if (rn_is_bucket(past->limit.algorithm))
        assert_in_range(before - node_used(self, ""), MIN(difference, before - MIN(before, later)),
                        difference);
    charge->cost -= difference;
    charge->expires = 0;
}

static void settle_at_random(uint64_t seed, ration_algorithm algorithm)
{
    g_autofree char *yaml = g_strdup_printf(
        "rules: [{name: r, algorithm: %s, limit: %d/10s, reserve: true, hold_for: 25s}]",
        ration_algorithm_name(algorithm), COUNT);
    node self = node_start(kind_of(seed), yaml, 0);
    history *past = g_new0(history, 1);
    past->limit = (model_limit){algorithm, COUNT, COUNT, PERIOD_US, .longest_wait = 36525 * DAY_US};
    uint64_t largest = random_size(&seed, 20, COUNT);
    for (int step = 0; step < STEPS; step++) {
        pass_time(&seed, one_in(&seed, 20) ? 2 * PERIOD_US : PERIOD_US / 8);
        uint64_t cost = random_up_to(&seed, largest);
        struct charge *some =
            past->count ? &past->charges[past->count - 1 - random_size(&seed, 0, past->count - 1)]
                        : NULL;
        if (some && some->ticket && one_in(&seed, 12)) {
            ration_request renewal = {RATION_RENEW, .ticket = ration_text_of(some->ticket)};
            assert_int_equal(node_ask(&self, renewal, "")->allowed, now_us() < some->expires);
            some->expires = self.decision->allowed ? now_us() + HOLD_US : 0;
        } else if (some && some->ticket && one_in(&seed, 2)) {
            settle_one(&self, past, some, one_in(&seed, 6) ? cost : cost / 5);
        } else if (node_ask(&self,
                            (ration_request){one_in(&seed, 20) ? RATION_CHARGE : RATION_CHECK,
                                             .cost = cost},
                            "")
                       ->allowed) {
            past->charges[past->count++] = (struct charge){now_us(), now_us() + HOLD_US, cost,
                                                           g_strdup(self.decision->ticket)};
        }
        uint64_t least = true_use(past);
        assert_in_range(node_used(&self, ""), least, rn_is_bucket(algorithm) ? UINT64_MAX : least);
    }
    for (size_t i = 0; i < past->count; i++)
        g_free(past->charges[i].ticket);
    g_free(past);
    node_stop(&self);
}

TEST(a_settlement_leaves_the_use_that_the_true_cost_would_have)
{
    for (uint64_t seed = 0; seed < count_rounds(40); seed++)
        settle_at_random(seed, seed % (RATION_SLIDING_WINDOW + 1));
}

/* Calls take `least_s` seconds and up to `spread_s` more, and are estimated at four times their
 * cost. The vendor's bucket is charged the true cost when the call starts. Returns the part of it
 * used. */
static double saturate(store_kind kind, uint64_t cost, uint64_t least_s, uint64_t spread_s)
{
    enum {
        SECONDS = 600
    };
    node self = node_start(kind, "rules: [{name: r, limit: 60k/min, reserve: true}]", 0);
    model_limit limit = {RATION_TOKEN_BUCKET, 60000, 60000, 60 * SECOND_US, .longest_wait = DAY_US};
    model_key *vendor = g_new0(model_key, 1);
    GSList **ending = g_new0(GSList *, 10 * (SECONDS + least_s + spread_s));
    uint64_t seed = 1, total = 0;
    for (uint64_t tick = 0; tick < 10 * (SECONDS + least_s + spread_s); tick++) {
        for (GSList *link = ending[tick]; link; link = link->next)
            assert_true(node_settle(&self, link->data, cost)->allowed);
        g_slist_free_full(ending[tick], g_free);
        while (tick < 10 * SECONDS && node_check(&self, 4 * cost, "")->allowed) {
            GSList **end = &ending[tick + 10 * least_s + random_up_to(&seed, 10 * spread_s)];
            *end = g_slist_append(*end, g_strdup(self.decision->ticket));
            model_touch(&limit, vendor, now_us());
            assert_int_equal(model_retry_after(&limit, vendor, now_us(), cost), 0);
            model_charge(&limit, vendor, now_us(), cost, 0);
            total += cost;
        }
        now_ns += 100 * RATION_MILLISECOND;
    }
    g_free(ending);
    g_free(vendor);
    node_stop(&self);
    return (double)total / (1000 * SECONDS);
}

TEST(estimates_of_four_times_the_cost_still_fill_a_bucket)
{
    double shares[] = {saturate(IN_MEMORY, 100, 10, 0), saturate(IN_MEMORY, 1000, 10, 0),
                       saturate(IN_MEMORY, 20, 1, 18), saturate(IN_REDIS, 500, 10, 0)};
    for (size_t i = 0; i < G_N_ELEMENTS(shares); i++) {
        print_message("%.1f%% of the limit\n", 100 * shares[i]);
        assert_true(shares[i] >= 0.9);
    }
}

/* ---- Pauses ---- */

static void pause_at_random(uint64_t seed)
{
    node self = node_start(kind_of(seed), "rules: [{name: r, limit: 1000/10s}]", 0);
    model_limit limit = {RATION_TOKEN_BUCKET, COUNT, COUNT, PERIOD_US, .longest_wait = DAY_US};
    model_key *key = g_new0(model_key, 1), *then = g_new0(model_key, 1);
    int64_t end = 0;
    for (int step = 0; step < STEPS; step++) {
        pass_time(&seed, PERIOD_US / 2);
        *then = *key;
        if (end) {
            model_touch(&limit, then, end);
            then->debt =
                MAX(then->debt - (__int128)(end - then->last) * COUNT, (__int128)COUNT * PERIOD_US);
            then->last = end;
        }
        if (end && now_us() >= end) {
            *key = *then;
            end = 0;
        }
        model_touch(&limit, key, now_us());
        uint64_t cost = 1 + random_up_to(&seed, COUNT / 3);
        if (one_in(&seed, 12)) {
            ration_text rule = ration_text_of("r");
            int64_t length = 1 + (int64_t)random_up_to(&seed, PERIOD_US);
            node_ask(&self,
                     (ration_request){RATION_PAUSE, .rules = &rule, .rule_count = 1,
                                      .duration_us = length},
                     "");
            end = MAX(end, now_us() + length);
            assert_true(ration_decision_refill_after_us(self.decision, 0) > end - now_us());
        } else if (end && one_in(&seed, 3)) {
            node_ask(&self, (ration_request){RATION_REFUND, .cost = cost}, "");
            assert_true(ration_decision_refill_after_us(self.decision, 0) > end - now_us());
            model_refund(&limit, key, now_us(), cost);
        } else {
            int64_t wait = end ? end - now_us() + model_retry_after(&limit, then, end, cost)
                               : model_retry_after(&limit, key, now_us(), cost);
            assert_int_equal(node_check(&self, cost, "")->retry_after_us, wait);
            assert_int_equal(self.decision->reason, end    ? RATION_REASON_PAUSED
                                                    : wait ? RATION_REASON_LIMIT
                                                           : RATION_REASON_NONE);
            if (!wait)
                model_charge(&limit, key, now_us(), cost, 0);
        }
    }
    g_free(key);
    g_free(then);
    node_stop(&self);
}

TEST(a_bucket_comes_out_of_the_latest_pause_empty)
{
    for (uint64_t seed = 0; seed < count_rounds(16); seed++)
        pause_at_random(seed);
}

/* ---- Distinct values, with growing blocks ---- */

static size_t count_values(const int64_t *expiries, int64_t time)
{
    size_t count = 0;
    for (size_t i = 0; i < VALUES; i++)
        count += expiries[i] > time;
    return count;
}

static int64_t wait_for_room(const int64_t *expiries, size_t limit)
{
    int64_t soonest = INT64_MAX;
    for (size_t i = 0; i < VALUES; i++) {
        if (expiries[i] > now_us() && count_values(expiries, expiries[i]) < limit)
            soonest = MIN(soonest, expiries[i]);
    }
    return count_values(expiries, now_us()) < limit ? 0 : soonest - now_us();
}

static void count_at_random(uint64_t seed)
{
    static const int64_t lengths[] = {1000, 20000, 300000};
    size_t limit = random_size(&seed, 1, VALUES - 20);
    g_autofree char *yaml =
        g_strdup_printf("rules: [{name: r, algorithm: distinct, of: v, limit: %zu/10s, "
                        "block_for: [1ms, 20ms, 300ms], forgive_after: 1s}]",
                        limit);
    node self = node_start(kind_of(seed), yaml, 0);
    int64_t expiries[VALUES] = {0}, block_end = 0;
    size_t block_count = 0;
    for (int step = 0; step < 10 * STEPS; step++) {
        pass_time(&seed, one_in(&seed, 300) ? PERIOD_US : PERIOD_US / 30);
        size_t value = random_up_to(&seed, MIN(2 * limit, VALUES - 1));
        g_autofree char *words = g_strdup_printf("v=%zu", value);
        ration_op op = one_in(&seed, 10)   ? RATION_REFUND
                       : one_in(&seed, 20) ? RATION_CHARGE
                                           : RATION_CHECK;
        int64_t wait =
            op != RATION_CHECK || expiries[value] > now_us() ? 0 : wait_for_room(expiries, limit);
        bool is_blocked = op == RATION_CHECK && now_us() < block_end;
        if (wait && !is_blocked) {
            block_count = now_us() >= block_end + SECOND_US ? 0 : block_count;
            block_end = now_us() + lengths[MIN(block_count, 2)];
            block_count++;
        }
        ration_decision *answer = node_ask(&self, (ration_request){op, .cost = seed % 5}, words);
        assert_int_equal(answer->reason, is_blocked ? RATION_REASON_BLOCKED
                                         : wait     ? RATION_REASON_LIMIT
                                                    : RATION_REASON_NONE);
        assert_int_equal(answer->retry_after_us,
                         answer->reason ? MAX(wait, block_end - now_us()) : 0);
        if (answer->allowed)
            expiries[value] = op == RATION_REFUND ? 0 : now_us() + PERIOD_US;
        assert_int_equal(ration_decision_rule(answer, 0)->used, count_values(expiries, now_us()));
    }
    node_stop(&self);
}

TEST(values_count_once_and_blocks_grow)
{
    for (uint64_t seed = 0; seed < count_rounds(16); seed++)
        count_at_random(seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_settlement_leaves_the_use_that_the_true_cost_would_have),
        cmocka_unit_test(estimates_of_four_times_the_cost_still_fill_a_bucket),
        cmocka_unit_test(a_bucket_comes_out_of_the_latest_pause_empty),
        cmocka_unit_test(values_count_once_and_blocks_grow),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
