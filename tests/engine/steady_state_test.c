#define COUNTS_ALLOCATIONS

#include "engine/fixture.h"
#include "support/allocations.h"

TEST(deciding_allocates_nothing_once_warm)
{
    start("attributes:\n"
          "  user: {fold: true}\n"
          "  plan: {lookup: {k1: pro}, by: api_key, default: free}\n"
          "rules:\n"
          "- {name: a, match: {path: /api/*, ip: 2001:db8::/32}, key: [ip], limit: 5/s}\n"
          "- {name: b, key: [user], algorithm: sliding_log, limit: 3/min, block_for: 1h}\n"
          "- {name: c, algorithm: fixed_window, limit: 9/day, timezone: Europe/Tallinn,\n"
          "   tiers: [{match: {plan: pro}, limit: 99/day}]}\n"
          "- {name: d, algorithm: concurrency, limit: 9}\n");
    const ration_attribute attributes[] = {
        {ration_text_of("path"), ration_text_of("/x/../%61pi//Users/?q=1")},
        {ration_text_of("ip"), ration_text_of("[2001:db8::1]:443")},
        {ration_text_of("user"), ration_text_of(" Stra\u00dfe \uff21 ")},
        {ration_text_of("api_key"), ration_text_of("k1")},
    };
    ration_request request = {.attributes = attributes, .attribute_count = 4};
    for (int round = 0; round < 6; round++) {
        allocations = 0;
        now_ns += 40 * RATION_DAY;
        for (int i = 0; i < 5; i++) {
            now_ns += RATION_SECOND;
            ration_engine_decide(engine, &request, decision);
            assert_int_equal(decision->rule_count, 4);
            assert_int_equal(ration_decision_message(decision) == NULL, i < 3);
        }
        if (round != 1) /* in which the array of slots may grow once more */
            assert_int_equal(allocations > 0, round == 0);
    }
    stop();
}

TEST(looking_up_rows_allocates_nothing_once_warm)
{
    start("attributes:\n"
          "  api_key: {secret: true}\n"
          "  account: {table: keys, by: api_key}\n"
          "  quota: {table: customers, by: account}\n"
          "rules: [{name: a, key: [account], limit: 5/day, limit_from: quota}]\n");
    ration_attribute key = {ration_text_of("api_key"), ration_text_of("k1")};
    ration_attribute account = {ration_text_of("account"), ration_text_of("acme")};
    ration_attribute quota = {ration_text_of("quota"), ration_text_of("50k")};
    ration_engine_set_row(engine, "keys", key.value, &account, 1, NULL, NULL);
    ration_engine_set_row(engine, "customers", account.value, &quota, 1, NULL, NULL);
    for (int round = 0; round < 3; round++) {
        allocations = 0;
        ration_engine_decide(engine, &(ration_request){.attributes = &key, .attribute_count = 1},
                             decision);
        assert_int_equal(decision->remaining, 49999 - round);
        assert_int_equal(allocations > 0, round == 0);
    }
    stop();
}

TEST(looking_for_networks_allocates_nothing_once_warm)
{
    start("rules: [{name: a, key: [user, ip], limit: 5/day}]");
    ration_attribute given[] = {{ration_text_of("user"), ration_text_of("*")},
                                {ration_text_of("ip"), ration_text_of("2001:db8::/32")}};
    ration_override_terms terms = {.limit = "9/day", .duration_us = RATION_HOUR / 1000};
    ration_engine_set_override(engine, &(ration_override_key){"a", given, .attribute_count = 2},
                               &terms, NULL, NULL);
    given[0].value = ration_text_of("ann");
    given[1].value = ration_text_of("2001:db8:7::1");
    for (int round = 0; round < 3; round++) {
        allocations = 0;
        ration_engine_decide(engine, &(ration_request){.attributes = given, .attribute_count = 2},
                             decision);
        assert_int_equal(decision->remaining, 8 - round);
        assert_int_equal(allocations > 0, round == 0);
    }
    stop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(deciding_allocates_nothing_once_warm),
        cmocka_unit_test(looking_for_networks_allocates_nothing_once_warm),
        cmocka_unit_test(looking_up_rows_allocates_nothing_once_warm)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
