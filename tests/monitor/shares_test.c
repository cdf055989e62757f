/* The record of shares, on a virtual clock. */
#include "server/monitor/shares.h"

#include <pthread.h>

#include "engine/fixture.h" /* last, as its globals have the names of those headers' parameters */
#include "support/allocations.h"

#define VENDOR "{name: vendor, key: [model], limit: 1000000000/min, fair_by: tenant, reserve: true}"
#define POLICY "rules: [" VENDOR "]"

static monitor *watching;
static void *probes[2];

static void watch(const char *yaml)
{
    start(yaml);
    watching = monitor_new(engine);
    probes[0] = monitor_add_probe(watching);
    probes[1] = monitor_add_probe(watching);
}

static void unwatch(void)
{
    monitor_free(watching);
    stop();
}

static void decide(size_t probe, ration_decision *answer, const ration_request *request)
{
    ration_engine_decide(engine, request, answer);
    monitor_observe(probes[probe], &answer, 1, 0, -1);
}

/* For the tenant with that number for its name. */
static ration_decision *ask_with(ration_request request, const char *model, uint64_t tenant)
{
    char name[24];
    snprintf(name, sizeof name, "%" G_GUINT64_FORMAT, tenant);
    ration_attribute attributes[] = {{ration_text_of("tenant"), ration_text_of(name)},
                                     {ration_text_of("model"), ration_text_of(model)}};
    request.attributes = attributes;
    request.attribute_count = G_N_ELEMENTS(attributes);
    decide(0, decision, &request);
    assert_int_equal(decision->status, RATION_OK);
    return decision;
}

static ration_decision *ask(uint64_t tenant, uint64_t cost)
{
    return ask_with((ration_request){.cost = cost}, "large", tenant);
}

/* On the other thread's probe. */
static bool settle(const char *ticket, uint64_t cost)
{
    decide(1, decision,
           &(ration_request){.op = RATION_SETTLE,
                             .exact_cost = true,
                             .cost = cost,
                             .ticket = ration_text_of(ticket)});
    assert_int_equal(decision->status, RATION_OK);
    return decision->allowed;
}

/* All zero if it is not there. */
static use_counts find(const GPtrArray *keys, const char *rule, uint64_t tenant)
{
    g_autofree char *name = g_strdup_printf("%" G_GUINT64_FORMAT, tenant);
    for (guint i = 0; i < keys->len; i++) {
        const shared_key *key = keys->pdata[i];
        for (guint j = 0; strcmp(key->rule, rule) == 0 && j < key->tenants->len; j++) {
            const tenant_share *share = &g_array_index(key->tenants, tenant_share, j);
            if (strcmp(share->name, name) == 0)
                return share->counts;
        }
    }
    return (use_counts){0};
}

static use_counts counts_of(uint64_t tenant)
{
    g_autoptr(GPtrArray) keys = shares_read(watching);
    return find(keys, "vendor", tenant);
}

static size_t key_count(void)
{
    g_autoptr(GPtrArray) keys = shares_read(watching);
    return keys->len;
}

TEST(a_settlement_corrects_its_own_check_once)
{
    watch(POLICY);
    g_autofree char *small = g_strdup(ask(1, 100)->ticket);
    g_autofree char *large = g_strdup(ask(1, 4000)->ticket);
    ask(2, 50);
    assert_int_equal(counts_of(1).granted, 4100);
    now_ns += 25 * RATION_SECOND;
    assert_true(settle(large, 0));
    assert_int_equal(counts_of(1).granted, 100);
    assert_true(settle(small, 700));
    assert_false(settle(small, 9));
    assert_int_equal(counts_of(1).granted, 700);
    assert_int_equal(counts_of(1).allowed, 2);
    assert_int_equal(counts_of(2).granted, 50);
    unwatch();
}

TEST(a_settlement_of_a_check_that_is_not_in_the_figures_changes_none)
{
    watch(POLICY);
    g_autofree char *old = g_strdup(ask(1, 100)->ticket);
    g_autofree char *unseen = g_strdup(check("tenant", 1)->ticket);
    now_ns += 55 * RATION_SECOND;
    ask(1, 30);
    now_ns += 10 * RATION_SECOND;
    ask(1, 4);
    assert_true(settle(old, 5000));
    assert_true(settle(unseen, 5000));
    assert_int_equal(counts_of(1).granted, 34);
    unwatch();
}

TEST(figures_cover_the_rules_period_but_a_minute_to_an_hour)
{
    const struct {
        const char *period;
        int64_t seconds;
    } cases[] = {{"s", 60}, {"10min", 600}, {"day", 3600}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *yaml = g_strdup_printf(
            "rules: [{name: vendor, limit: 1000/%s, fair_by: tenant}]", cases[i].period);
        watch(yaml);
        ask(1, 7);
        now_ns += cases[i].seconds * RATION_SECOND - 1000;
        ask(1, 2);
        assert_int_equal(counts_of(1).granted, 9);
        now_ns += 1000;
        assert_int_equal(counts_of(1).granted, 2);
        now_ns += cases[i].seconds * RATION_SECOND;
        assert_int_equal(key_count(), 0);
        unwatch();
    }
}

TEST(charges_and_refunds_count_but_no_peek_repeat_or_denial_by_another_rule)
{
    watch("rules: [" VENDOR ", {name: other, limit: 100/day}]");
    for (int i = 0; i < 2; i++)
        ask_with((ration_request){.cost = 10, .idempotency_key = ration_text_of("a")}, "large", 1);
    ask_with((ration_request){.op = RATION_PEEK, .cost = 20}, "large", 1);
    ask_with((ration_request){.op = RATION_CHARGE, .cost = 40}, "large", 1);
    ask_with((ration_request){.op = RATION_REFUND, .cost = 3}, "large", 1);
    assert_false(ask(1, 80)->allowed);
    use_counts counts = counts_of(1);
    assert_memory_equal(&counts, (&(use_counts){47, 1, 0}), sizeof counts);
    ask_with((ration_request){.op = RATION_REFUND, .cost = 500}, "large", 1);
    assert_int_equal(counts_of(1).granted, 0);
    assert_int_equal(key_count(), 1);
    unwatch();
}

TEST(keys_keep_their_tenants_apart)
{
    watch(POLICY);
    for (uint64_t model = 1; model <= 4; model++) {
        for (uint64_t tenant = 1; tenant <= 4; tenant++)
            ask_with((ration_request){.cost = 10 * model + tenant},
                     (char[]){(char)('0' + model), '\0'}, tenant);
    }
    g_autoptr(GPtrArray) keys = shares_read(watching);
    assert_int_equal(keys->len, 4);
    for (guint i = 0; i < keys->len; i++) {
        const shared_key *key = keys->pdata[i];
        assert_int_equal(key->tenants->len, 4);
        assert_int_equal(key->counts.granted, 40 * (4 - i) + 10);
        assert_int_equal(g_array_index(key->tenants, tenant_share, 0).counts.granted,
                         10 * (4 - i) + 4);
    }
    unwatch();
}

/* 40,000 tenants in 20 s, of which half ask for more than the rule can ever give. */
static void flood(uint64_t cost, void (*between)(uint64_t step))
{
    for (uint64_t step = 0; step < 40000; step++, now_ns += RATION_SECOND / 2000) {
        ask(1000 + step, step % 2 ? cost : RATION_MAX_COUNT);
        if (between)
            between(step);
    }
}

static void come_late(uint64_t step)
{
    if (step == 20000)
        ask(50, 900);
    if (step >= 20000 && step % 100 == 0)
        ask(51, 10);
}

TEST(a_flood_of_tenants_is_bounded_and_hides_no_large_one)
{
    watch(POLICY);
    for (uint64_t tenant = 0; tenant < 50; tenant++)
        ask(tenant, 500);
    flood(10, come_late);
    g_autoptr(GPtrArray) keys = shares_read(watching);
    assert_int_equal(((const shared_key *)keys->pdata[0])->tenants->len, SHARE_SETS * SHARE_WAYS);
    for (uint64_t tenant = 0; tenant < 50; tenant++)
        assert_int_equal(find(keys, "vendor", tenant).granted, 500);
    assert_int_equal(find(keys, "vendor", 50).granted, 900);
    assert_in_range(find(keys, "vendor", 51).allowed, 40, 200);
    unwatch();
}

static void send_message(uint64_t step)
{
    if (step >= 20000 && step < 20010)
        ask_with((ration_request){0}, "sms", step - 19990);
}

TEST(a_flood_of_one_rule_leaves_room_for_the_smaller_units_of_another)
{
    watch("rules: [{name: vendor, match: {model: large}, limit: 1000000000/min, fair_by: tenant}, "
          "{name: sms, match: {model: sms}, limit: 1000/min, fair_by: tenant}]");
    for (uint64_t tenant = 0; tenant < 10; tenant++)
        ask_with((ration_request){0}, "sms", tenant);
    flood(1000, send_message);
    g_autoptr(GPtrArray) keys = shares_read(watching);
    for (uint64_t tenant = 0; tenant < 20; tenant++)
        assert_int_equal(find(keys, "sms", tenant).granted, 1);
    unwatch();
}

TEST(a_settlement_does_not_go_to_the_one_who_took_its_tenants_place)
{
    watch(POLICY);
    g_autofree char *ticket = g_strdup(ask(1, 1)->ticket);
    for (uint64_t tenant = 1000; tenant < 20000 && (tenant % 500 || counts_of(1).allowed); tenant++)
        ask_with((ration_request){.op = RATION_CHARGE, .cost = 10}, "large", tenant);
    assert_int_equal(counts_of(1).allowed, 0);
    assert_true(settle(ticket, 5000));
    g_autoptr(GPtrArray) keys = shares_read(watching);
    const shared_key *key = keys->pdata[0];
    assert_int_equal(key->counts.granted, 10 * key->tenants->len);
    unwatch();
}

TEST(a_reload_hides_what_no_longer_holds)
{
    watch(POLICY);
    ask(12345678, 5);
    reload(POLICY, NULL);
    assert_int_equal(counts_of(12345678).granted, 5);
    reload("attributes: {tenant: {secret: true}}\n" POLICY, NULL);
    assert_int_equal(key_count(), 0);
    ask(12345678, 5);
    g_autoptr(GPtrArray) keys = shares_read(watching);
    const shared_key *key = keys->pdata[0];
    assert_string_equal(g_array_index(key->tenants, tenant_share, 0).name, "12...98");
    reload("attributes: {tenant: {secret: true}}\n"
           "rules: [{name: vendor, limit: 1/min}, {name: other, limit: 1/min, fair_by: tenant}]",
           NULL);
    assert_int_equal(key_count(), 0);
    unwatch();
}

enum {
    CALLS = 2000
};

static void *call_often(void *probe)
{
    ration_decision *answers[] = {ration_decision_new(engine), ration_decision_new(engine)};
    ration_attribute tenant = {ration_text_of("tenant"), ration_text_of("1")};
    for (int i = 0; i < CALLS; i++) {
        decide(GPOINTER_TO_SIZE(probe), answers[0],
               &(ration_request){.attributes = &tenant, .attribute_count = 1, .cost = 10});
        decide(GPOINTER_TO_SIZE(probe), answers[1],
               &(ration_request){
                   .op = RATION_SETTLE, .cost = 3, .ticket = ration_text_of(answers[0]->ticket)});
    }
    ration_decision_free(answers[0]);
    ration_decision_free(answers[1]);
    return NULL;
}

TEST(threads_lose_no_unit_to_each_other_or_to_a_reader)
{
    watch(POLICY);
    pthread_t threads[2];
    for (size_t i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, call_often, GSIZE_TO_POINTER(i));
    for (int i = 0; i < 50; i++)
        assert_in_range(counts_of(1).allowed, 0, 2 * CALLS);
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(counts_of(1).granted, 2 * CALLS * 3);
    unwatch();
}

#ifdef COUNTS_ALLOCATIONS
TEST(recording_allocates_nothing_once_warm)
{
    watch(POLICY);
    ask(99999, 1);
    long made = 0;
    for (uint64_t tenant = 0; tenant < 5000; tenant++, now_ns += RATION_SECOND / 500) {
        char name[24];
        snprintf(name, sizeof name, "%llu", (unsigned long long)tenant);
        ration_attribute given = {ration_text_of("tenant"), ration_text_of(name)};
        ration_request request = {.attributes = &given, .attribute_count = 1};
        ration_engine_decide(engine, &request, decision);
        long before = allocations;
        monitor_observe(probes[0], &decision, 1, 0, -1);
        made += allocations - before;
    }
    assert_true(allocations > 0);
    assert_int_equal(made, 0);
    assert_true(key_count() > 0);
    unwatch();
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_settlement_corrects_its_own_check_once),
        cmocka_unit_test(a_settlement_of_a_check_that_is_not_in_the_figures_changes_none),
        cmocka_unit_test(figures_cover_the_rules_period_but_a_minute_to_an_hour),
        cmocka_unit_test(charges_and_refunds_count_but_no_peek_repeat_or_denial_by_another_rule),
        cmocka_unit_test(keys_keep_their_tenants_apart),
        cmocka_unit_test(a_flood_of_tenants_is_bounded_and_hides_no_large_one),
        cmocka_unit_test(a_flood_of_one_rule_leaves_room_for_the_smaller_units_of_another),
        cmocka_unit_test(a_settlement_does_not_go_to_the_one_who_took_its_tenants_place),
        cmocka_unit_test(a_reload_hides_what_no_longer_holds),
        cmocka_unit_test(threads_lose_no_unit_to_each_other_or_to_a_reader),
#ifdef COUNTS_ALLOCATIONS
        cmocka_unit_test(recording_allocates_nothing_once_warm),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
