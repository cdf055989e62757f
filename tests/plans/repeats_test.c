/* Idempotency keys through crashes, races, two stores and a full memory. */
#include "plans/fixture.h"

#define POLICY "rules: [{name: monthly, key: [account], limit: 1M/400d, durable: true}]"

TEST(a_key_outlasts_a_crash_with_its_charge)
{
    for (home where = 0; where < HOME_COUNT; where++) {
        begin(where, POLICY);
        assert_false(ask_for(RATION_CHECK, "account=a", 5, "r")->repeated);
        ask_for(RATION_CHARGE, "account=a", 7, "r");
        crash();
        assert_true(ask_for(RATION_CHECK, "account=a", 5, "r")->repeated);
        assert_true(ask_for(RATION_CHARGE, "account=a", 7, "r")->repeated);
        assert_int_equal(ration_decision_rule(decision, 0)->used, 12);
        end();
    }
}

enum {
    RACERS = 4,
    RACED_KEYS = 2000
};

static void *race(void *firsts)
{
    ration_decision *own = ration_decision_new(engine);
    ration_attribute account = {ration_text_of("account"), ration_text_of("a")};
    for (int i = 0; i < RACED_KEYS; i++) {
        ration_request request = {.attributes = &account,
                                  .attribute_count = 1,
                                  .idempotency_key = {(const char *)&i, sizeof i}};
        ration_engine_decide(engine, &request, own);
        *(int *)firsts += own->allowed && !own->repeated;
    }
    ration_decision_free(own);
    return NULL;
}

TEST(racing_threads_charge_each_key_once)
{
    begin(MEMORY, POLICY);
    GThread *threads[RACERS];
    int firsts[RACERS] = {0}, total = 0;
    for (int i = 0; i < RACERS; i++)
        threads[i] = g_thread_new(NULL, race, &firsts[i]);
    for (int i = 0; i < RACERS; i++) {
        g_thread_join(threads[i]);
        total += firsts[i];
    }
    assert_int_equal(total, RACED_KEYS);
    assert_int_equal(ration_decision_rule(spend("account=a", 1), 0)->used, RACED_KEYS + 1);
    end();
}

/* The memo is claimed first, so the later ones meet it while it is pending. */
TEST(a_repeat_waits_for_the_verdict_on_a_first_that_spans_stores)
{
    begin(REDIS,
          "rules: [{name: shared, limit: 100/400d}, {name: own, limit: 1/400d, sharing: local}]");
    for (int round = 0; round < 2; round++) {
        ration_request requests[3];
        ration_decision *answers[3];
        for (int i = 0; i < 3; i++) {
            requests[i] =
                (ration_request){.idempotency_key = ration_text_of(round ? "late" : "first")};
            answers[i] = ration_decision_new(engine);
        }
        ration_engine_submit(engine, requests, answers, 3, NULL, NULL);
        for (int i = 0; i < 3; i++) {
            assert_int_equal(answers[i]->reason, round ? RATION_REASON_LIMIT : RATION_REASON_NONE);
            assert_int_equal(answers[i]->repeated, round == 0 && i > 0);
            assert_int_equal(ration_decision_rule(answers[i], 0)->used, 1);
            ration_decision_free(answers[i]);
        }
    }
    end();
}

TEST(keys_give_way_oldest_first_and_deny_nobody)
{
    memory_bytes = 1 << 20;
    begin(MEMORY, POLICY);
    memory_bytes = 0;
    char key[16], pairs[32];
    for (int i = 0; i < 50000; i++) {
        now_ns += 1000;
        g_snprintf(key, sizeof key, "%d", i);
        g_snprintf(pairs, sizeof pairs, "account=%d", MAX(i - 40000, 0));
        assert_true(ask_for(RATION_CHECK, pairs, 1, key)->allowed);
    }
    assert_true(ration_engine_forgotten_count(engine) > 40000);
    for (int i = 49999; i >= 49500; i--) {
        g_snprintf(key, sizeof key, "%d", i);
        g_snprintf(pairs, sizeof pairs, "account=%d", i - 40000);
        assert_true(ask_for(RATION_CHECK, pairs, 1, key)->repeated);
    }
    assert_false(ask_for(RATION_CHECK, "account=0", 1, "7")->repeated);
    end();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_outlasts_a_crash_with_its_charge),
        cmocka_unit_test(racing_threads_charge_each_key_once),
        cmocka_unit_test(a_repeat_waits_for_the_verdict_on_a_first_that_spans_stores),
        cmocka_unit_test(keys_give_way_oldest_first_and_deny_nobody),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
