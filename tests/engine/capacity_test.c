/* Several rules under one memory cap. */
#include "engine/fixture.h"
#include "support/threads.h"

#include <limits.h>

#define CAP ((size_t)1 << 20)
#define FLOOD 6000
#define RULE(name, fields)                                                                         \
    "- {name: " #name ", match: {" #name ": '*'}, key: [" #name "], " fields "}\n"
#define FLOODED "rules:\n" RULE(a, "limit: 1/h")

static void start_capped(const char *yaml)
{
    start_with(yaml, (ration_engine_options){.memory_bytes = CAP});
}

/* For tests that need every segment full, which FLOOD keys then make certain. */
static void start_tiny(const char *yaml)
{
    start_with(yaml, (ration_engine_options){.memory_bytes = RATION_MIN_MEMORY});
}

/* Returns how many of `count` keys were allowed. */
static uint64_t flood(const char *rule, uint64_t count)
{
    uint64_t allowed = 0;
    for (uint64_t key = 0; key < count; key++)
        allowed += check(rule, key)->allowed;
    return allowed;
}

/* Floods until the store is so full that a long run of new keys all fail. */
static uint64_t fill(const char *rule)
{
    uint64_t allowed = 0;
    for (uint64_t key = 0, refused = 0; refused < 100 && key < CAP; key++) {
        refused = check(rule, key)->allowed ? 0 : refused + 1;
        allowed += decision->allowed;
    }
    assert_int_equal(decision->reason, RATION_REASON_CAPACITY);
    return allowed;
}

TEST(a_flood_on_one_rule_starves_no_other)
{
    start_capped(FLOODED RULE(b, "limit: 1/h"));
    assert_in_range(fill("a"), 15000, 30000);
    assert_int_equal(flood("b", 100), 100);
    assert_in_range(flood("b", 2000), 0, 1000);
    assert_true(usage().bytes <= CAP);

    reload(FLOODED RULE(b, "limit: 1/h") RULE(c, "limit: 1/h"), NULL);
    assert_int_equal(flood("c", 100), 100);
    stop();
}

TEST(a_rule_that_was_once_flooded_keeps_its_own_room)
{
    start_capped(FLOODED RULE(b, "limit: 1/h"));
    flood("b", 4000);
    now_ns += RATION_HOUR;
    fill("a");
    assert_int_equal(flood("b", 100), 100);
    stop();
}

TEST(what_drained_in_one_rule_serves_another)
{
    start_capped(FLOODED RULE(b, "limit: 1/h"));
    fill("a");
    now_ns += RATION_HOUR;
    assert_int_equal(flood("b", 12000), 12000);
    stop();
}

static void *keep_counting_keys(void *scrapes)
{
    while (*(atomic_long *)scrapes >= 0) {
        usage();
        ++*(atomic_long *)scrapes;
    }
    return NULL;
}

TEST(it_does_so_while_another_thread_counts_the_keys)
{
    start_capped(FLOODED RULE(b, "limit: 1/h"));
    fill("a");
    now_ns += RATION_HOUR;
    atomic_long scrapes = 0;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, keep_counting_keys, (void *)&scrapes), 0);
    while (scrapes == 0)
        sched_yield();
    uint64_t allowed = flood("b", 12000);
    scrapes = LONG_MIN;
    pthread_join(thread, NULL);
    assert_int_equal(allowed, 12000);
    stop();
}

TEST(tidying_reclaims_without_traffic_and_keeps_blocks)
{
    start_capped(FLOODED RULE(b, "limit: 1/s, block_for: 2h"));
    flood("a", 10000);
    check("b", 1);
    check("b", 1);
    now_ns += RATION_HOUR - 1000;
    ration_engine_tidy(engine);
    assert_int_equal(usage().keys, 10001);
    now_ns += 1000;
    for (int i = 0; i < 4; i++)
        ration_engine_tidy(engine);
    assert_int_equal(usage().keys, 1);
    assert_true(usage().bytes < CAP / 10);
    assert_int_equal(check("b", 1)->reason, RATION_REASON_BLOCKED);
    stop();
}

TEST(the_few_keys_that_outlive_a_flood_take_few_pages)
{
    start_capped("rules:\n" RULE(a, "limit: 1/h, burst: 2"));
    flood("a", 10000);
    flood("a", 100);
    now_ns += RATION_HOUR;
    ration_engine_tidy(engine);
    assert_int_equal(usage().keys, 100);
    assert_true(usage().bytes < CAP / 20);
    assert_int_equal(flood("a", 10000), 10000);
    assert_int_equal(flood("a", 10000), 10000 - 100);
    stop();
}

enum {
    WAVES = 20,
    WAVE_KEYS = 600,
    LASTING_KEYS = 10
};

/* One thread tidies. The others ask for the lasting keys, and then also for new ones. */
static void ride_wave(void *context, unsigned index)
{
    atomic_ulong *admitted = context;
    ration_decision *answer = ration_decision_new(engine);
    uint64_t first_key = (uint64_t)now_ns + (uint64_t)index * WAVE_KEYS;
    if (index == 0)
        ration_engine_tidy(engine);
    for (uint64_t i = 0; index > 0 && i < WAVE_KEYS; i++) {
        *admitted += ask_into(answer, RATION_CHECK, "a", i % LASTING_KEYS)->allowed;
        if (i >= WAVE_KEYS / 2)
            ask_into(answer, RATION_CHECK, "a", first_key + i);
    }
    ration_decision_free(answer);
}

TEST(segments_that_merge_and_split_under_traffic_lose_no_key)
{
    start_capped("rules:\n" RULE(a, "limit: 3600/h, tiers: [{limit: 1/h, "
                                    "match: {a: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}}]"));
    atomic_ulong admitted = 0;
    for (int wave = 0; wave < WAVES; wave++) {
        now_ns += RATION_SECOND;
        race(ride_wave, &admitted);
    }
    assert_int_equal(admitted, LASTING_KEYS);
    now_ns += RATION_SECOND;
    ration_engine_tidy(engine);
    assert_int_equal(usage().keys, LASTING_KEYS);
    stop();
}

TEST(a_key_that_calms_down_gives_back_the_room_of_its_burst)
{
    static const char *const policies[] = {
        "rules:\n" RULE(a, "algorithm: sliding_log, limit: 5000/h"),
        "rules:\n" RULE(a, "algorithm: concurrency, limit: 5000, hold_for: 1h")};
    for (size_t i = 0; i < 2; i++) {
        start_capped(policies[i]);
        /* The last three lie across the end of a log's ring. */
        for (int request = 0; request < 4094; request++, now_ns += 1000)
            check("a", 1);
        now_ns += RATION_HOUR / 2;
        check("a", 1);
        now_ns += RATION_HOUR / 2;
        check("a", 1);
        now_ns += RATION_MINUTE;
        check("a", 1);
        assert_true(usage().bytes > 64 << 10);
        ration_engine_tidy(engine);
        assert_true(usage().bytes < 4 << 10);

        static const int minutes_to_expiry[] = {29, 30, 1};
        for (int expired = 0; expired < 3; expired++) {
            now_ns += minutes_to_expiry[expired] * RATION_MINUTE - 1000;
            assert_int_equal(ask_into(decision, RATION_PEEK, "a", 1)->remaining, 4997 + expired);
            now_ns += 1000;
            assert_int_equal(ask_into(decision, RATION_PEEK, "a", 1)->remaining, 4998 + expired);
        }
        stop();
    }
}

TEST(a_removed_rule_gives_its_memory_back)
{
    start_capped(FLOODED);
    fill("a");
    reload("rules:\n" RULE(b, "limit: 1/h"), NULL);
    ration_decision_clear(decision);
    ration_engine_tidy(engine);
    assert_int_equal(flood("b", 12000), 12000);
    stop();
}

TEST(a_key_without_room_charges_no_other_rule)
{
    start_tiny(FLOODED "- {name: all, algorithm: fixed_window, limit: 1000000/h}");
    uint64_t allowed = flood("a", FLOOD);
    assert_int_equal(check("a", FLOOD)->reason, RATION_REASON_CAPACITY);
    assert_int_equal(ration_decision_rule(decision, 1)->remaining, 1000000 - allowed);
    assert_string_equal(
        ration_decision_message(decision),
        "The limit \"a\" has no room to count a new client. Try again in 1 second.");

    reload(FLOODED "- {name: all, algorithm: fixed_window, limit: 1/h}", NULL);
    assert_int_equal(check("a", FLOOD)->reason, RATION_REASON_CAPACITY);
    assert_int_equal(ration_decision_rule(decision, 1)->reason, RATION_REASON_LIMIT);
    stop();
}

TEST(on_full_allow_and_shadow_let_new_keys_pass)
{
    start_tiny("rules:\n" RULE(a, "limit: 1/h, on_full: allow"));
    assert_int_equal(flood("a", FLOOD), FLOOD);
    assert_true(decision->uncounted);
    assert_int_equal(flood("a", 400), 0);
    stop();

    start_tiny("rules:\n" RULE(a, "limit: 1/h, shadow: true"));
    assert_int_equal(flood("a", FLOOD), FLOOD);
    assert_int_equal(ration_decision_rule(decision, 0)->reason, RATION_REASON_CAPACITY);
    stop();
}

TEST(a_full_store_still_starts_a_block)
{
    start_tiny("rules:\n" RULE(a, "limit: 1/h, block_for: 1 day"));
    flood("a", FLOOD);
    assert_int_equal(flood("a", 8), 0);
    for (uint64_t key = 0; key < 8; key++)
        assert_int_equal(check("a", key)->reason, RATION_REASON_BLOCKED);
    stop();
}

TEST(every_key_of_a_full_store_can_be_blocked_and_none_is_forgiven)
{
    static const char *const policies[] = {
        "rules:\n" RULE(a, "limit: 1/h, block_for: 2h"),
        "rules:\n" RULE(a, "limit: 1/h, block_for: 2h, algorithm: sliding_log"),
        "rules:\n" RULE(a, "limit: 1, block_for: 2h, algorithm: concurrency, hold_for: 1h"),
        "rules:\n" RULE(a, "limit: 1/3h, block_for: 2h")};
    for (size_t i = 0; i < sizeof policies / sizeof *policies; i++) {
        start_tiny(policies[i]);
        static bool is_in[FLOOD];
        for (uint64_t key = 0; key < FLOOD; key++)
            is_in[key] = check("a", key)->allowed;
        assert_false(is_in[FLOOD - 1]);
        for (uint64_t key = 0; key < FLOOD; key++)
            assert_true(!is_in[key] || check("a", key)->reason == RATION_REASON_LIMIT);
        now_ns += 2 * RATION_HOUR - RATION_SECOND;
        for (uint64_t key = 0; key < FLOOD; key++)
            assert_true(!is_in[key] || check("a", key)->reason == RATION_REASON_BLOCKED);
        now_ns += RATION_SECOND;
        bool has_drained = !strstr(policies[i], "3h");
        for (uint64_t key = 0; key < 100; key++)
            assert_true(!is_in[key] || check("a", key)->allowed == has_drained);
        stop();
    }
}

TEST(slots_that_find_no_room_are_refused_until_some_expire)
{
    start_capped("rules: [{name: r, algorithm: concurrency, limit: 1000000, hold_for: 1s}]");
    uint64_t allowed = fill("a");
    assert_in_range(allowed, 8000, CAP / 32);
    now_ns += RATION_SECOND;
    assert_int_equal(flood("a", allowed), allowed);
    assert_int_equal(decision->remaining, 1000000 - allowed);
    stop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flood_on_one_rule_starves_no_other),
        cmocka_unit_test(a_rule_that_was_once_flooded_keeps_its_own_room),
        cmocka_unit_test(what_drained_in_one_rule_serves_another),
        cmocka_unit_test(it_does_so_while_another_thread_counts_the_keys),
        cmocka_unit_test(tidying_reclaims_without_traffic_and_keeps_blocks),
        cmocka_unit_test(the_few_keys_that_outlive_a_flood_take_few_pages),
        cmocka_unit_test(segments_that_merge_and_split_under_traffic_lose_no_key),
        cmocka_unit_test(a_key_that_calms_down_gives_back_the_room_of_its_burst),
        cmocka_unit_test(a_removed_rule_gives_its_memory_back),
        cmocka_unit_test(a_key_without_room_charges_no_other_rule),
        cmocka_unit_test(on_full_allow_and_shadow_let_new_keys_pass),
        cmocka_unit_test(a_full_store_still_starts_a_block),
        cmocka_unit_test(every_key_of_a_full_store_can_be_blocked_and_none_is_forgiven),
        cmocka_unit_test(slots_that_find_no_room_are_refused_until_some_expire),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
