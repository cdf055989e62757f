/* The record of denials and the histograms, on a virtual clock. */
#include "engine/meter.h"
#include "server/monitor/denials.h"
#include "server/monitor/probe.h"
#include "server/monitor/reading.h"

#include "engine/fixture.h" /* last, as its globals have the names of those headers' parameters */
#include "support/allocations.h"

#define CLOSED "rules: [{name: closed, key: [user], limit: 0/s}]"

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

static void deny(size_t probe, uint64_t user)
{
    assert_false(check("user", user)->allowed);
    monitor_observe(probes[probe], &decision, 1, 0, -1);
}

static const denied_key *find(const GPtrArray *keys, uint64_t user)
{
    g_autofree char *label = g_strdup_printf("user=%" G_GUINT64_FORMAT, user);
    for (guint i = 0; i < keys->len; i++) {
        const denied_key *key = keys->pdata[i];
        if (strcmp(key->identity.label, label) == 0)
            return key;
    }
    return NULL;
}

TEST(a_pause_starts_a_run_and_threads_share_one)
{
    watch(CLOSED);
    for (int run = 1; run <= 6; run++) {
        now_ns += 11 * RATION_SECOND;
        for (int i = 0; i < 2 * run; i++, now_ns += RATION_SECOND)
            deny((size_t)i % 2, 7);
    }
    g_autoptr(GPtrArray) keys = denials_read(watching);
    assert_int_equal(keys->len, 1);
    const denied_key *key = keys->pdata[0];
    assert_int_equal(key->count, 42);
    assert_int_equal(key->first_us, 11 * RN_SECOND_US);
    assert_int_equal(key->runs->len, RECORD_RUNS);
    for (size_t i = 0; i < RECORD_RUNS; i++) {
        const denial_run *run = denied_key_run(key, i);
        assert_int_equal(run->count, 12 - 2 * i);
        assert_int_equal(run->last_us - run->first_us, (run->count - 1) * RN_SECOND_US);
    }
    unwatch();
}

static void deny_request(size_t probe, const char *method, const char *note, uint64_t cost)
{
    const char *pairs[][2] = {{"user", "ann"}, {"method", method}, {"token", "sk_live_0123456789"},
                              {"note", note},  {"more", note},     {"last", note},
                              {"unread", "x"}};
    ration_attribute given[G_N_ELEMENTS(pairs)];
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        given[i] = (ration_attribute){ration_text_of(pairs[i][0]), ration_text_of(pairs[i][1])};
    ration_request request = {
        .attributes = given, .attribute_count = G_N_ELEMENTS(given), .cost = cost};
    now_ns += RATION_SECOND;
    ration_engine_decide(engine, &request, decision);
    monitor_observe(probes[probe], &decision, 1, 0, -1);
}

/* A value that is not whole shows as "?". */
static void assert_request(uint32_t tier, uint64_t cost, const char *attributes)
{
    g_autoptr(GPtrArray) keys = denials_read(watching);
    const denied_request *request = &((const denied_key *)keys->pdata[0])->request;
    g_autoptr(GString) text = g_string_new(NULL);
    denied_attribute each;
    for (size_t at = 0; denied_request_next(request, &at, &each);) {
        assert_null(strstr(each.value, "0123456789"));
        g_string_append_printf(text, " %s=%.4s", each.name, each.is_whole ? each.value : "?");
    }
    assert_string_equal(text->str, attributes);
    assert_int_equal(request->tier, tier);
    assert_int_equal(request->cost, cost);
}

TEST(a_key_has_what_chose_the_tier_of_its_last_denial)
{
    watch("attributes:\n"
          "  token: {secret: true}\n"
          "  plan: {lookup: {sk_live_0123456789: pro}, by: token}\n"
          "  team: {lookup: {ann: red}, by: user}\n"
          "rules: [{name: r, key: [user], limit: 0/s, tiers: [\n"
          "  {match: {method: POST, plan: pro, team: red}, limit: 0/s},\n"
          "  {match: {token: x, note: x, more: x, last: x}, limit: 0/s}]}]");
    deny_request(0, "POST", "", 1);
    assert_request(1, 1, " method=post plan=pro");
    deny_request(0, "GET", "a", 1);
    assert_request(0, 1, " method=get token=? note=a more=a last=a");
    g_autofree char *lengthy = g_strnfill(190, 'n');
    deny_request(0, "GET", lengthy, 5);
    assert_request(0, 5, " method=get token=? note=nnnn more=nnnn last=?");
    deny_request(1, "POST", "", 2);
    assert_request(1, 2, " method=post plan=pro");
    unwatch();
}

static uint64_t count_of_only_key(void)
{
    g_autoptr(GPtrArray) keys = denials_read(watching);
    assert_int_equal(keys->len, 1);
    return ((const denied_key *)keys->pdata[0])->count;
}

TEST(a_count_starts_afresh_after_a_quiet_hour)
{
    watch(CLOSED);
    deny(0, 7);
    now_ns += 3600 * RATION_SECOND;
    deny(0, 7);
    assert_int_equal(count_of_only_key(), 2);
    now_ns += 3601 * RATION_SECOND;
    assert_int_equal(count_of_only_key(), 0);
    deny(0, 7);
    assert_int_equal(count_of_only_key(), 1);
    unwatch();
}

TEST(one_noisy_key_pushes_out_no_other)
{
    watch(CLOSED);
    deny(0, 1);
    for (int i = 0; i < 20000; i++, now_ns += RATION_SECOND / 1000)
        deny(0, 2);
    g_autoptr(GPtrArray) keys = denials_read(watching);
    assert_int_equal(find(keys, 1)->count, 1);
    assert_int_equal(find(keys, 2)->count, 20000);
    unwatch();
}

/* 100,000 denials in 10 s. One in a hundred is of one of two keys, and the rest are of new keys. */
TEST(the_most_denied_keys_stand_out_of_a_flood)
{
    watch(CLOSED);
    GRand *random = g_rand_new_with_seed(1);
    uint64_t counts[2] = {0};
    for (uint64_t i = 0; i < 100000; i++, now_ns += RATION_SECOND / 10000) {
        uint64_t user = (uint64_t)g_rand_int_range(random, 0, 200);
        if (user < 2)
            counts[user]++;
        deny(0, user < 2 ? user : 2 + i);
    }
    g_rand_free(random);
    g_autoptr(GPtrArray) keys = denials_read(watching);
    assert_int_equal(keys->len, RECORD_SETS * RECORD_WAYS);
    for (uint64_t user = 0; user < 2; user++) {
        const denied_key *key = find(keys, user);
        assert_true(key == keys->pdata[0] || key == keys->pdata[1]);
        assert_in_range(key->count, counts[user] * 8 / 10, counts[user]);
    }

    uint64_t total;
    g_autoptr(GPtrArray) unlogged = denials_take_unlogged(watching, &total);
    for (guint i = 0; i < unlogged->len; i++)
        total += ((const denied_key *)unlogged->pdata[i])->count;
    assert_int_equal(total, 100000);
    g_autoptr(GPtrArray) again = denials_take_unlogged(watching, &total);
    assert_int_equal(again->len + total, 0);
    unwatch();
}

TEST(a_much_denied_key_outlasts_a_flood)
{
    watch(CLOSED);
    deny(0, 0);
    deny(0, 0);
    for (uint64_t user = 1; user < 10000; user++, now_ns += RATION_SECOND / 1000)
        deny(0, user);
    g_autoptr(GPtrArray) keys = denials_read(watching);
    assert_ptr_equal(find(keys, 0), keys->pdata[0]);
    assert_non_null(find(keys, 9999));
    unwatch();
}

TEST(a_long_label_is_cut_between_characters)
{
    watch("rules: [{name: closed, key: [a, b], limit: 0/s}]");
    g_autoptr(GString) value = g_string_new(NULL);
    for (int i = 0; i < 60; i++)
        g_string_append(value, "€");
    for (int shift = 0; shift < 3; shift++, g_string_prepend_c(value, 'x')) {
        ration_attribute attributes[] = {{ration_text_of("a"), ration_text_of(value->str)},
                                         {ration_text_of("b"), ration_text_of(value->str)}};
        ration_request request = {.attributes = attributes, .attribute_count = 2};
        ration_engine_decide(engine, &request, decision);
        monitor_observe(probes[0], &decision, 1, 0, -1);
    }
    g_autoptr(GPtrArray) keys = denials_read(watching);
    assert_int_equal(keys->len, 3);
    for (guint i = 0; i < keys->len; i++) {
        const char *label = ((const denied_key *)keys->pdata[i])->identity.label;
        assert_true(g_utf8_validate(label, -1, NULL) && g_str_has_suffix(label, "€..."));
    }
    unwatch();
}

TEST(a_bucket_of_a_histogram_includes_its_bound)
{
    watch(CLOSED);
    ration_decision *round[] = {check("user", 1), decision};
    monitor_observe(probes[0], round, 2, 1000, -1);
    monitor_observe(probes[1], round, 1, 1001, 0);
    monitor_observe(probes[1], round, 2, 2 * RATION_SECOND, RATION_SECOND);
    monitor_reading reading;
    reading_take(watching, &reading);
    histogram latency = {{2, 1, [HISTOGRAM_BOUNDS] = 2}, 4000003001};
    histogram store_latency = {{1, [HISTOGRAM_BOUNDS - 1] = 1}, 1e9};
    assert_memory_equal(&reading.latency, &latency, sizeof latency);
    assert_memory_equal(&reading.store_latency, &store_latency, sizeof latency);
    reading_clear(&reading);
    unwatch();
}

static uint64_t denials_of_rule(const monitor_reading *reading, size_t index)
{
    return ration_rule_statistics_checks(ration_statistics_rule(reading->statistics, index),
                                         RATION_OUTCOME_DENIED);
}

TEST(rules_that_come_and_go_leave_nothing_behind)
{
    enum {
        RELOADS = 1000
    };
    watch("rules: [{name: passing-0, key: [user], limit: 0/s}]");
    deny(0, 0);
    for (uint64_t number = 1; number <= RELOADS; number++) {
        g_autofree char *yaml = g_strdup_printf(
            "rules: [{name: closed, limit: 0/s}, {name: passing-%d, limit: 0/s}]", (int)number);
        reload(yaml, NULL);
        deny(0, number);
        monitor_reading reading;
        reading_take(watching, &reading);
        assert_int_equal(reading.statistics->rule_count, 2);
        assert_int_equal(denials_of_rule(&reading, 0), number);
        assert_int_equal(denials_of_rule(&reading, 1), 1);
        reading_clear(&reading);
        if (number == 100) {
            g_autoptr(GPtrArray) keys = denials_read(watching);
            assert_string_equal(find(keys, 0)->identity.rule, "passing-0");
        }
    }
    assert_in_range(g_hash_table_size(((monitor_probe *)probes[0])->meter->tallies), 2, 100);
    unwatch();
}

static uint64_t denials_of_first_rule(void)
{
    monitor_reading reading;
    reading_take(watching, &reading);
    uint64_t count = denials_of_rule(&reading, 0);
    reading_clear(&reading);
    return count;
}

TEST(counts_follow_a_name_until_it_leaves)
{
    watch(CLOSED);
    deny(0, 1);
    deny(1, 1);
    reload("rules: [{name: closed, limit: 0/min}]", NULL);
    deny(0, 1);
    assert_int_equal(denials_of_first_rule(), 3);
    reload("rules: [{name: other, limit: 0/s}]", NULL);
    reload(CLOSED, NULL);
    assert_int_equal(denials_of_first_rule(), 0);
    deny(1, 1);
    assert_int_equal(denials_of_first_rule(), 1);
    unwatch();
}

#ifdef COUNTS_ALLOCATIONS
TEST(watching_allocates_nothing_once_warm)
{
    watch(CLOSED);
    deny(0, 99999);
    long before = allocations;
    assert_true(before > 0);
    for (uint64_t user = 0; user < 5000; user++, now_ns += RATION_SECOND / 2000)
        deny(0, user);
    assert_int_equal(allocations, before);
    unwatch();
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pause_starts_a_run_and_threads_share_one),
        cmocka_unit_test(a_key_has_what_chose_the_tier_of_its_last_denial),
        cmocka_unit_test(a_count_starts_afresh_after_a_quiet_hour),
        cmocka_unit_test(one_noisy_key_pushes_out_no_other),
        cmocka_unit_test(the_most_denied_keys_stand_out_of_a_flood),
        cmocka_unit_test(a_much_denied_key_outlasts_a_flood),
        cmocka_unit_test(a_long_label_is_cut_between_characters),
        cmocka_unit_test(a_bucket_of_a_histogram_includes_its_bound),
        cmocka_unit_test(rules_that_come_and_go_leave_nothing_behind),
        cmocka_unit_test(counts_follow_a_name_until_it_leaves),
#ifdef COUNTS_ALLOCATIONS
        cmocka_unit_test(watching_allocates_nothing_once_warm),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
