/* Seeded random policies and traffic get the same answers from the script as from memory, and from
 * a state file that is closed and opened again as they go. */
#include "upstream/node.h"

enum {
    STEPS = 250,
    TICKETS = 12
};

typedef struct world {
    uint64_t first_seed, seed;
    uint64_t unit; /* of counts and costs */
    size_t rule_count;
    node nodes[STORE_KINDS];
    char *tickets[STORE_KINDS][TICKETS];
    size_t ticket_count;
} world;

static size_t seen[RATION_REASON_EXPIRED + 1];

static void write_rule(world *w, GString *out, size_t index)
{
    uint64_t *seed = &w->seed;
    ration_algorithm algorithm =
        one_in(seed, 3) ? RATION_TOKEN_BUCKET : random_up_to(seed, RATION_DISTINCT);
    uint64_t count = algorithm == RATION_DISTINCT ? 1 + random_up_to(seed, 2)
                                                  : (4 + random_up_to(seed, 40)) * w->unit;
    const char *period = algorithm == RATION_CONCURRENCY ? "" : one_in(seed, 2) ? "/7s" : "/min";
    g_string_append_printf(out, "\n- {name: r%zu, key: [key], algorithm: %s, limit: %" PRIu64 "%s",
                           index, ration_algorithm_name(algorithm), count, period);
    bool is_rate = algorithm < RATION_CONCURRENCY, reserves = is_rate && !one_in(seed, 4);
    if (reserves)
        g_string_append(out, ", reserve: true");
    if (reserves || algorithm == RATION_CONCURRENCY)
        g_string_append_printf(out, ", hold_for: %" PRIu64 "s", 1 + random_up_to(seed, 90));
    if (algorithm == RATION_DISTINCT)
        g_string_append(out, ", of: who");
    if (algorithm == RATION_FIXED_WINDOW && one_in(seed, 2))
        g_string_append(out, ", history: 3");
    if (is_rate && one_in(seed, 4))
        g_string_append_printf(out, ", tiers: [{match: {who: c}, limit: %" PRIu64 "%s}]", 2 * count,
                               algorithm <= RATION_LEAKY_BUCKET ? "/11s" : period);
    if ((algorithm == RATION_TOKEN_BUCKET || algorithm == RATION_CONCURRENCY) && one_in(seed, 2))
        g_string_append(out, ", fair_by: who, weight: weight");
    else if (one_in(seed, 3))
        g_string_append(out, ", block_for: [1s, 3s, 8s], forgive_after: 20s");
    g_string_append(out, one_in(seed, 8)   ? ", shadow: true}"
                         : one_in(seed, 4) ? ", durable: true}"
                                           : "}");
}

static char *describe(ration_decision *answer)
{
    GString *out = g_string_new(NULL);
    g_string_printf(out,
                    "status %d, allowed %d, reason %d, retry %" PRId64
                    ", ticket %d, fell back %d, repeated %d",
                    answer->status, answer->allowed, answer->reason, answer->retry_after_us,
                    answer->ticket != NULL, answer->fell_back, answer->repeated);
    for (size_t i = 0; i < answer->rule_count; i++) {
        const ration_rule_decision *rule = ration_decision_rule(answer, i);
        g_string_append_printf(out,
                               "\n  %s: reason %d, used %" PRIu64 ", remaining %" PRId64
                               ", retry %" PRId64 ", reset %" PRId64 ", refill %" PRId64,
                               rule->name, rule->reason, rule->used, rule->remaining,
                               rule->retry_after_us, rule->reset_after_us,
                               ration_decision_refill_after_us(answer, i));
    }
    return g_string_free(out, FALSE);
}

static ration_op pick_op(world *w)
{
    static const ration_op ops[] = {RATION_SETTLE, RATION_RENEW,   RATION_PEEK,  RATION_CHARGE,
                                    RATION_REFUND, RATION_RELEASE, RATION_PAUSE, RATION_RESET};
    ration_op op = one_in(&w->seed, 5)   ? ops[random_up_to(&w->seed, G_N_ELEMENTS(ops) - 1)]
                   : one_in(&w->seed, 3) ? RATION_SETTLE
                                         : RATION_CHECK;
    return rn_takes_ticket(op) && !w->ticket_count ? RATION_CHECK : op;
}

static void run_step(world *w, int step)
{
    uint64_t *seed = &w->seed;
    if (one_in(seed, 2))
        now_ns += (int64_t)random_size(seed, 0, one_in(seed, 12) ? 60000000 : 2000000) * 1000;
    ration_request request = {pick_op(w), .cost = random_size(seed, 0, 14 * w->unit)};
    g_autofree char *rule = g_strdup_printf("r%" PRIu64, random_up_to(seed, w->rule_count - 1));
    ration_text rule_name = ration_text_of(rule);
    request.rules = &rule_name;
    request.rule_count = rn_operation_of(request.op)->needs_rules || one_in(seed, 6);
    request.duration_us = request.op == RATION_PAUSE ? (int64_t)random_size(seed, 0, 5000000) : 0;
    uint64_t who = random_up_to(seed, 3);
    g_autofree char *words = g_strdup_printf("key=%d who=%c weight=%" PRIu64, one_in(seed, 8),
                                             (int)('a' + who), 1 + who * who + one_in(seed, 30));
    if (request.op == RATION_CHECK && one_in(seed, 8)) {
        request.idempotency_key = ration_text_of("again");
        request.cost = w->unit;
    }
    size_t ticket =
        w->ticket_count
            ? (w->ticket_count - 1 - random_size(seed, 0, MIN(w->ticket_count, TICKETS) - 1)) %
                  TICKETS
            : 0;
    if (one_in(seed, 60)) {
        if (g_getenv("RATION_TRACE"))
            puts("the state file is opened again");
        node_close(&w->nodes[IN_FILE]);
        node_open(&w->nodes[IN_FILE]);
    }
    g_autofree char *in_memory = NULL;
    for (store_kind kind = 0; kind < STORE_KINDS; kind++) {
        if (rn_takes_ticket(request.op))
            request.ticket =
                ration_text_of(w->tickets[kind][ticket] ? w->tickets[kind][ticket] : "");
        ration_decision *answer = node_ask(&w->nodes[kind], request, words);
        g_autofree char *told = describe(answer);
        if (g_getenv("RATION_TRACE") && kind == IN_MEMORY)
            printf("%" PRId64 " %s %" PRIu64 " %s #%zu: %s\n", now_us(), ration_op_name(request.op),
                   request.cost, words, ticket, told);
        if (answer->status || (in_memory && strcmp(in_memory, told) != 0))
            fail_msg("seed %" PRIu64 ", step %d, %s\n%s\nmemory: %s\nstore %d: %s", w->first_seed,
                     step, ration_op_name(request.op), w->nodes[0].yaml, in_memory ? in_memory : "",
                     kind, told);
        in_memory = in_memory ? in_memory : g_steal_pointer(&told);
        if (answer->ticket) {
            g_free(w->tickets[kind][w->ticket_count % TICKETS]);
            w->tickets[kind][w->ticket_count % TICKETS] = g_strdup(answer->ticket);
        }
    }
    w->ticket_count += w->nodes[0].decision->ticket != NULL;
    seen[w->nodes[0].decision->reason]++;
}

static void run_round(uint64_t seed)
{
    world w = {seed, .seed = seed};
    w.unit = random_size(&w.seed, 1, one_in(&w.seed, 4) ? RATION_MAX_COUNT / 100 : 10);
    w.rule_count = 1 + random_up_to(&w.seed, 2);
    g_autoptr(GString) yaml = g_string_new("rules:");
    for (size_t i = 0; i < w.rule_count; i++)
        write_rule(&w, yaml, i);
    now_ns = (int64_t)random_size(&w.seed, 0, 1800000000) * RATION_SECOND;
    for (store_kind kind = 0; kind < STORE_KINDS; kind++)
        w.nodes[kind] = node_start(kind, yaml->str, 0);
    for (int step = 0; step < STEPS; step++)
        run_step(&w, step);
    for (store_kind kind = 0; kind < STORE_KINDS; kind++) {
        node_stop(&w.nodes[kind]);
        for (size_t i = 0; i < TICKETS; i++)
            g_free(w.tickets[kind][i]);
    }
    rig_assert_all_expire();
}

TEST(every_store_gives_the_same_answers)
{
    const char *only = g_getenv("RATION_TRACE"); /* prints the history of that seed */
    if (only)
        run_round(g_ascii_strtoull(only, NULL, 10));
    uint64_t rounds = only ? 0 : count_rounds(40);
    for (uint64_t seed = 0; seed < rounds; seed++)
        run_round(seed);
    assert_true(only ||
                (seen[RATION_REASON_LIMIT] > rounds && seen[RATION_REASON_BLOCKED] > rounds &&
                 seen[RATION_REASON_PAUSED] > rounds && seen[RATION_REASON_EXPIRED] > rounds));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_store_gives_the_same_answers)};
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
