/* What fair shares promise, over seeded random mixes of tenants on a virtual clock. */
#include "upstream/node.h"

enum {
    MOST_TENANTS = 100,
    BURST = 60000,
    RATE = 1000, /* a second */
    WARM_SECONDS = 300,
    SECONDS = 3000
};

typedef enum habit {
    POLLS,  /* asks again at once if allowed, and else after its gap */
    OBEYS,  /* the same, but after `retry_after` */
    EVENLY, /* asks once in each gap, whatever the answer */
    ONCE    /* a newcomer, which polls until it is allowed */
} habit;

typedef struct tenant {
    habit habit;
    uint64_t weight, cost, workers;
    int64_t gap_us, first_us;
    double share; /* units a second */
    uint64_t granted, asked, allowed;
    char words[40];
} tenant;

typedef struct worker {
    int64_t at_us;
    tenant *tenant;
} worker;

typedef struct mix {
    tenant tenants[MOST_TENANTS];
    size_t count;
    int64_t start_us, seconds;
} mix;

static int by_time(gconstpointer left, gconstpointer right, void *context G_GNUC_UNUSED)
{
    const worker *a = left, *b = right;
    return (a->at_us > b->at_us) - (a->at_us < b->at_us);
}

/* Returns the wait until the worker asks again. */
static int64_t ask(node *self, const mix *m, tenant *t)
{
    const ration_decision *answer = node_check(self, t->cost, t->words);
    bool is_measured = now_us() >= m->start_us + WARM_SECONDS * SECOND_US;
    t->asked += is_measured;
    t->allowed += is_measured && answer->allowed;
    t->granted += is_measured && answer->allowed ? t->cost : 0;
    if (t->habit == ONCE) {
        assert_in_range(now_us() - m->start_us - t->first_us, 0, SECOND_US);
        return answer->allowed ? DAY_US : SECOND_US / 10;
    }
    if (t->habit == EVENLY)
        return t->gap_us;
    return answer->allowed ? 1000 : t->habit == OBEYS ? answer->retry_after_us : t->gap_us;
}

/* The limit holds all the while. */
static void run(mix *m, store_kind kind)
{
    node self = node_start(kind, "rules: [{name: r, limit: 60k/min, fair_by: t, weight: w}]", 0);
    GSequence *workers = g_sequence_new(g_free);
    m->start_us = now_us();
    for (tenant *t = m->tenants; t < m->tenants + m->count; t++) {
        g_snprintf(t->words, sizeof t->words, "t=%td w=%" PRIu64, t - m->tenants, t->weight);
        for (uint64_t i = 0; i < t->workers; i++) {
            worker first = {
                m->start_us + t->first_us + (int64_t)i * t->gap_us / (int64_t)t->workers, t};
            g_sequence_insert_sorted(workers, g_memdup2(&first, sizeof first), by_time, NULL);
        }
    }
    int64_t debt = 0; /* in thousandths of a unit, which is what drains in a microsecond */
    for (;;) {
        GSequenceIter *next = g_sequence_get_begin_iter(workers);
        worker *w = g_sequence_get(next);
        if (w->at_us >= m->start_us + (WARM_SECONDS + m->seconds) * SECOND_US)
            break;
        debt = MAX(debt - (w->at_us - now_us()), 0);
        now_ns = w->at_us * 1000;
        w->at_us += ask(&self, m, w->tenant);
        debt += self.decision->allowed ? 1000 * (int64_t)w->tenant->cost : 0;
        assert_in_range(debt, 0, 1000 * BURST);
        g_sequence_sort_changed(next, by_time, NULL);
    }
    g_sequence_free(workers);
    node_stop(&self);
}

/* Those who ask evenly ask for under half of what their weight alone would get them. */
static void draw(mix *m, uint64_t seed, habit greed)
{
    m->count = random_size(&seed, 2, MOST_TENANTS);
    uint64_t weights = 0, greedy_weights = 0,
             heaviest = one_in(&seed, 3) ? 1 : random_size(&seed, 2, 20);
    for (size_t i = 0; i < m->count; i++) {
        m->tenants[i] = (tenant){i == 0 || one_in(&seed, 2) ? greed
                                 : one_in(&seed, 4)         ? ONCE
                                                            : EVENLY,
                                 .weight = 1 + random_up_to(&seed, heaviest - 1), .workers = 1};
        weights += m->tenants[i].weight;
    }
    double left = RATE;
    for (tenant *t = m->tenants; t < m->tenants + m->count; t++) {
        double least = (double)RATE * (double)t->weight / (double)weights;
        uint64_t largest = MIN(BURST / 2 / m->count, (uint64_t)(least * (double)m->seconds / 100));
        t->cost = random_size(&seed, MAX(largest / 30, 1), MAX(largest, 1));
        t->first_us =
            (int64_t)random_size(&seed, 0, (t->habit == ONCE ? 2 * WARM_SECONDS : 100) * SECOND_US);
        if (t->habit == EVENLY) {
            t->share = least * (double)(5 + random_up_to(&seed, 44)) / 100;
            t->gap_us = (int64_t)((double)t->cost / t->share * SECOND_US);
            left -= t->share;
        } else if (t->habit == greed) {
            t->workers = random_size(&seed, 1, 12);
            t->gap_us = (int64_t)random_size(&seed, SECOND_US, 3 * SECOND_US) *
                        (int64_t)(1 + t->workers / 3);
            greedy_weights += t->weight;
        }
    }
    for (tenant *t = m->tenants; t < m->tenants + m->count; t++)
        t->share = t->habit == greed ? left * (double)t->weight / (double)greedy_weights : t->share;
}

static void hold_to_promises(uint64_t seed, habit greed, store_kind kind, int64_t seconds)
{
    mix *m = g_new0(mix, 1);
    m->seconds = seconds;
    draw(m, seed, greed);
    run(m, kind);
    double total = 0;
    for (tenant *t = m->tenants; t < m->tenants + m->count; t++) {
        double rate = (double)t->granted / (double)seconds;
        total += rate;
        if ((t->habit == greed && ABS(rate / t->share - 1) > 0.05) ||
            (t->habit == EVENLY && t->allowed * 100 < t->asked * 99))
            fail_msg("seed %" PRIu64 ", %zu tenants: %s got %.2f of %.2f a second, in %" PRIu64
                     " of %" PRIu64 " calls",
                     seed, m->count, t->words, rate, t->share, t->allowed, t->asked);
    }
    if (total < 0.97 * RATE)
        fail_msg("seed %" PRIu64 ": only %.1f a second were used", seed, total);
    g_free(m);
}

TEST(workers_that_poll_get_their_shares)
{
    for (uint64_t seed = 0; seed < count_rounds(6); seed++)
        hold_to_promises(seed, POLLS, IN_MEMORY, SECONDS);
}

TEST(workers_that_obey_retry_after_get_their_shares)
{
    for (uint64_t seed = 0; seed < count_rounds(6); seed++)
        hold_to_promises(seed, OBEYS, IN_MEMORY, SECONDS);
}

TEST(twelve_workers_get_no_more_than_one)
{
    for (store_kind kind = IN_MEMORY; kind <= IN_REDIS; kind += IN_REDIS) {
        mix m = {{{OBEYS, 1, 1000, 12, .gap_us = 1},
                  {OBEYS, 1, 1000, 1, .gap_us = 1},
                  {OBEYS, 1, 4000, 1, .gap_us = 1}},
                 3,
                 .seconds = 300};
        run(&m, kind);
        for (size_t i = 0; i < m.count; i++)
            assert_in_range(m.tenants[i].granted, 95000, 105000);
    }
}

TEST(large_calls_starve_nobody)
{
    for (uint64_t seed = 0; seed < count_rounds(20); seed++) {
        uint64_t dice = seed;
        mix m = {.count = 3 + random_up_to(&dice, 5), .seconds = SECONDS};
        for (size_t i = 0; i < m.count; i++) {
            m.tenants[i] = (tenant){
                one_in(&dice, 2) ? OBEYS : POLLS, 1,
                i % 2 ? BURST / 2 + random_up_to(&dice, BURST / 2) : random_size(&dice, 200, 5000),
                1 + random_up_to(&dice, 2),
                .gap_us = (int64_t)random_size(&dice, SECOND_US, 20 * SECOND_US)};
        }
        run(&m, IN_MEMORY);
        uint64_t total = 0;
        for (size_t i = 0; i < m.count; i++) {
            total += m.tenants[i].granted;
            if (m.tenants[i].granted < RATE * SECONDS / m.count / 2)
                fail_msg("seed %" PRIu64 ": tenant %zu got %" PRIu64, seed, i,
                         m.tenants[i].granted);
        }
        assert_true(total > 0.7 * RATE * SECONDS);
    }
}

TEST(a_turn_that_is_never_taken_leaves_the_others_most)
{
    mix m = {
        {{POLLS, 1, 500, 1, .gap_us = SECOND_US}, {EVENLY, 1, BURST, 1, .gap_us = 125 * SECOND_US}},
        2,
        .seconds = SECONDS};
    run(&m, IN_MEMORY);
    assert_true(m.tenants[0].granted + m.tenants[1].granted > 0.6 * RATE * SECONDS);
    assert_true(m.tenants[0].granted > 0.4 * RATE * SECONDS);
}

/* Calls take ten seconds, and are estimated at four times their cost. */
TEST(estimates_leave_the_shares_even_and_the_limit_used)
{
    enum {
        TENANTS = 3,
        TICKS = 12000,
        CALL_TICKS = 100
    };
    static const uint64_t costs[TENANTS] = {1000, 250, 2000};
    static const char *const words[TENANTS] = {"t=a", "t=b", "t=c"};
    node self =
        node_start(IN_MEMORY, "rules: [{name: r, limit: 60k/min, fair_by: t, reserve: true}]", 0);
    GSList *ending[CALL_TICKS][TENANTS] = {0};
    uint64_t granted[TENANTS] = {0}, total = 0;
    for (int tick = 0; tick < TICKS + CALL_TICKS; tick++, now_ns += 100 * RATION_MILLISECOND) {
        for (size_t t = 0; t < TENANTS; t++) {
            GSList **calls = &ending[tick % CALL_TICKS][t];
            for (GSList *call = *calls; call; call = call->next)
                assert_true(node_settle(&self, call->data, costs[t])->allowed);
            g_slist_free_full(g_steal_pointer(calls), g_free);
            while (tick < TICKS && node_check(&self, 4 * costs[t], words[t])->allowed) {
                *calls = g_slist_append(*calls, g_strdup(self.decision->ticket));
                granted[t] += costs[t];
                total += costs[t];
            }
        }
    }
    print_message("%" PRIu64 ", %" PRIu64 " and %" PRIu64 "\n", granted[0], granted[1], granted[2]);
    assert_true(total >= RATE * TICKS / 10 * 97 / 100);
    for (size_t t = 0; t < TENANTS; t++)
        assert_in_range(granted[t], total / TENANTS * 95 / 100, total / TENANTS * 105 / 100);
    node_stop(&self);
}

TEST(a_tenant_owes_each_key_apart_whatever_their_names)
{
    node self = node_start(IN_MEMORY, "rules: [{name: r, key: [k], limit: 100/h, fair_by: t}]", 0);
    static const char *const pairs[] = {"k=a t=a", "k=b t=b", "k=c t=d", "k=d t=c"};
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        assert_true(node_check(&self, 60, pairs[i])->allowed);
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        assert_false(node_check(&self, 1, pairs[i])->allowed);
    node_stop(&self);
}

/* Each worker asks every tick, and holds its slot for a few. */
TEST(slots_go_by_weight_whatever_the_workers)
{
    enum {
        WORKERS = 40,
        TICKS = 1000
    };
    static const char *const words[] = {"t=a w=1", "t=b w=1", "t=c w=2"};
    node self = node_start(
        IN_MEMORY, "rules: [{name: r, algorithm: concurrency, limit: 12, fair_by: t, weight: w}]",
        0);
    char *tickets[WORKERS] = {0};
    uint64_t seed = 1, held[3] = {0};
    for (int tick = 0; tick < TICKS; tick++, now_ns += 50 * RATION_MILLISECOND) {
        for (size_t i = 0; i < WORKERS; i++) {
            size_t who = i < 27 ? 0 : i < 32 ? 1 : 2;
            if (tickets[i] && one_in(&seed, 10)) {
                assert_true(node_settle(&self, tickets[i], 0)->allowed);
                g_clear_pointer(&tickets[i], g_free);
            }
            if (!tickets[i] && (who == 0 || tick >= 10))
                tickets[i] = g_strdup(node_check(&self, 1, words[who])->ticket);
            held[who] += tickets[i] != NULL;
        }
        assert_true(tick >= 10 ||
                    held[0] >= 11 * (uint64_t)(tick + 1)); /* alone, it has them all */
    }
    for (size_t who = 0; who < 3; who++)
        assert_in_range(held[who], (who == 2 ? 6 : 3) * TICKS * 85 / 100,
                        (who == 2 ? 6 : 3) * TICKS * 115 / 100);
    for (size_t i = 0; i < WORKERS; i++)
        g_free(tickets[i]);
    node_stop(&self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workers_that_poll_get_their_shares),
        cmocka_unit_test(workers_that_obey_retry_after_get_their_shares),
        cmocka_unit_test(twelve_workers_get_no_more_than_one),
        cmocka_unit_test(large_calls_starve_nobody),
        cmocka_unit_test(a_turn_that_is_never_taken_leaves_the_others_most),
        cmocka_unit_test(estimates_leave_the_shares_even_and_the_limit_used),
        cmocka_unit_test(a_tenant_owes_each_key_apart_whatever_their_names),
        cmocka_unit_test(slots_go_by_weight_whatever_the_workers),
    };
    leave_to_other_builds("workers_that_*");
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
