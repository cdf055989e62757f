/* Overrides of networks, those that could hold for nobody, and lifting a block. */
#include "overriding.h"

#define BY_IP "rules: [{name: r, key: [ip], limit: 2/day}]"
#define BY_BOTH "rules: [{name: r, key: [user, ip], limit: 2/day}]"

static void set(const char *pairs, const char *limit)
{
    ration_override_terms terms = {.limit = limit, .duration_us = HOUR_US};
    if (make("r", pairs, limit ? terms : ban) != RATION_OK)
        fail_msg("%s: %s", pairs, shown->str);
}

static ration_decision *ask(ration_op op, const char *pairs)
{
    g_auto(pair_list) given = pairs_of(pairs);
    ration_text rule = ration_text_of("r");
    ration_request request = {.op = op,
                              .attributes = given.items,
                              .attribute_count = given.count,
                              .rules = &rule,
                              .rule_count = 1,
                              .duration_us = op == RATION_PAUSE ? HOUR_US : 0};
    assert_int_equal(ration_engine_decide(engine, &request, decision), RATION_OK);
    return decision;
}

/* 0 under a ban, and -1 if the key is exempt. */
static int64_t limit_of(const char *pairs)
{
    const ration_rule_decision *rule = ration_decision_rule(ask(RATION_PEEK, pairs), 0);
    return !rule ? -1 : rule->reason == RATION_REASON_BLOCKED ? 0 : (int64_t)rule->limit;
}

static int admitted(const char *pairs)
{
    int count = 0;
    while (count < 50 && ask(RATION_CHECK, pairs)->allowed)
        count++;
    return count;
}

static void assert_refused(const char *rule, const char *pairs, const char *cause)
{
    if (make(rule, pairs, ban) != RATION_ERROR_REQUEST || !strstr(shown->str, cause))
        fail_msg("%s gives %s, and not %s", pairs, shown->str, cause);
}

TEST(the_most_specific_override_wins_until_it_ends)
{
    start(BY_IP);
    set("ip=198.51.100.77/24", NULL);
    assert_string_equal(shown->str, "ip=198.51.100.0/24");
    assert_int_equal(limit_of("ip=198.51.100.0"), 0);
    assert_int_equal(limit_of("ip=::ffff:198.51.100.255"), 0);
    assert_int_equal(limit_of("ip=64:ff9b::198.51.100.1"), 0);
    assert_int_equal(limit_of("ip=198.51.101.0"), 2);
    assert_int_equal(limit_of("ip=198.51.99.255"), 2);
    assert_int_equal(limit_of("ip=c633:6400::"), 2);
    assert_int_equal(limit_of("ip=unknown"), 2);

    now_ns = RATION_MINUTE;
    set("ip=0.0.0.0/0", "5/day");
    set("ip=198.51.100.9/32", "7/day");
    assert_string_equal(shown->str, "ip=198.51.100.9");
    set("ip=198.51.100.8/31", "unlimited");
    assert_int_equal(limit_of("ip=198.51.100.7"), 0);
    assert_int_equal(limit_of("ip=198.51.100.8"), -1);
    assert_int_equal(limit_of("ip=198.51.100.9"), 7);
    assert_int_equal(admitted("ip=10.0.0.1"), 5);
    assert_int_equal(admitted("ip=10.0.0.2"), 5);
    assert_int_equal(limit_of("ip=2001:db8::1"), 2);

    assert_int_equal(remove_last(), RATION_OK);
    assert_int_equal(limit_of("ip=198.51.100.8"), 0);
    now_ns = RATION_HOUR;
    assert_int_equal(limit_of("ip=198.51.100.8"), 5);
    stop();
}

TEST(random_networks_agree_with_a_search_of_them_all)
{
    enum {
        COUNT = 300
    };
    struct {
        uint32_t first, mask;
    } networks[COUNT];
    GRand *random = g_rand_new_with_seed(15);
    start(BY_IP);
    for (unsigned i = 0; i < COUNT; i++) {
        int prefix = g_rand_int_range(random, 17, 33);
        networks[i].mask = UINT32_MAX << (32 - prefix);
        uint32_t first = networks[i].first = g_rand_int(random) & 0xf0f3f & networks[i].mask;
        g_autofree char *pairs = g_strdup_printf("ip=10.%u.%u.%u/%d", first >> 16,
                                                 first >> 8 & 0xff, first & 0xff, prefix);
        g_autofree char *limit = g_strdup_printf("%u/day", 10 + i);
        set(pairs, limit);
    }
    for (int round = 0; round < 3000; round++) {
        uint32_t address = g_rand_int(random) & 0x1f1f3f, longest = 0;
        int64_t expected = 2;
        for (unsigned i = 0; i < COUNT; i++) {
            if ((address & networks[i].mask) == networks[i].first && networks[i].mask >= longest) {
                longest = networks[i].mask;
                expected = 10 + i;
            }
        }
        g_autofree char *pairs =
            g_strdup_printf("ip=10.%u.%u.%u", address >> 16, address >> 8 & 0xff, address & 0xff);
        assert_int_equal(limit_of(pairs), expected);
    }
    g_rand_free(random);
    stop();
}

static ration_override last_override(void)
{
    ration_override *found;
    ration_engine_get_override(engine, &(ration_override_key){.id = last_id->str}, &found, NULL);
    ration_override flags = {.in_force = found->in_force, .is_network = found->is_network};
    g_string_assign(shown, found->key);
    ration_override_free(found);
    return flags;
}

TEST(an_ipv6_network_is_no_smaller_than_a_key)
{
    start(BY_IP);
    set("ip=2001:db8:0:1::/64", "9/day");
    assert_false(last_override().is_network);
    set("ip=2001:db8:0:2::7/128", "8/day");
    assert_string_equal(shown->str, "ip=2001:db8:0:2::/64");
    assert_refused("r", "ip=2001:db8::/96", "name the whole /64");
    set("ip=2001:DB8:0:0::/56", NULL);
    assert_true(last_override().is_network && last_override().in_force);
    assert_string_equal(shown->str, "ip=2001:db8::/56");
    assert_int_equal(limit_of("ip=2001:db8:0:ff::1"), 0);
    assert_int_equal(limit_of("ip=2001:db8:0:1::1"), 9);
    assert_int_equal(limit_of("ip=2001:db8:0:100::1"), 2);

    reload("attributes: {ip: {ipv6_prefix: 48}}\n" BY_IP, NULL);
    assert_false(last_override().in_force);
    assert_int_equal(limit_of("ip=2001:db8:0:ff::1"), 2);
    reload("attributes: {ip: {ipv6_prefix: 128}}\n" BY_IP, NULL);
    assert_int_equal(limit_of("ip=2001:db8:0:ff::1"), 0);
    set("ip=2001:db8::/127", "4/day");
    assert_int_equal(limit_of("ip=2001:db8::1"), 4);
    reload("rules: []", NULL);
    assert_true(last_override().is_network && !last_override().in_force);
    stop();
}

TEST(a_keys_other_values_are_named_or_any)
{
    start("attributes: {user: {secret: true, fold: true}}\n" BY_BOTH);
    set("user=Annabelle ip=10.0.0.0/8", "5/day");
    assert_null(strstr(shown->str, "annabelle"));
    assert_int_equal(limit_of("user=annabelle ip=10.1.2.3"), 5);
    assert_int_equal(limit_of("user=bob ip=10.1.2.3"), 2);
    set("user=* ip=10.0.0.0/8", NULL);
    assert_true(last_override().is_network);
    assert_string_equal(shown->str, "user=* ip=10.0.0.0/8");
    assert_int_equal(limit_of("user=bob ip=10.1.2.3"), 0);
    assert_int_equal(limit_of("ip=10.1.2.3"), 0);
    assert_int_equal(limit_of("user=annabelle ip=10.1.2.3"), 5);
    set("user=* ip=10.1.2.3/32", "6/day");
    assert_int_equal(limit_of("user=annabelle ip=10.1.2.3"), 6);
    set("user=annabelle ip=10.1.2.3", "7/day");
    assert_int_equal(limit_of("user=annabelle ip=10.1.2.3"), 7);
    set("user=* ip=2001:db8::7/128", NULL);
    assert_int_equal(limit_of("user=bob ip=2001:db8::8"), 0);
    stop();
}

TEST(an_override_that_could_hold_for_nobody_is_refused)
{
    start(
        "attributes: {team: {lookup: {k1: red}, by: key}, site: {lookup: {10.0.0.0: a}, by: ip},\n"
        "  token: {header: Authorization}}\n"
        "rules:\n"
        "- {name: token, key: [token], limit: 2/day}\n"
        "- {name: r, key: [user, ip], limit: 2/day}\n"
        "- {name: three, key: [user, ip, host], limit: 2/day}\n"
        "- {name: team, key: [team], limit: 2/day}\n"
        "- {name: reds, match: {team: RED}, key: [team], limit: 2/day}\n"
        "- {name: nat, match: {ip: '64:ff9b::/96'}, key: [ip], limit: 2/day}\n"
        "- {name: site, key: [site, ip], limit: 2/day}\n"
        "- {name: inside, match: {ip: [10.0.0.0/16, 2001:db8::/96], user: 'a*', path: /x},\n"
        "   except: {ip: 10.0.9.0/24}, key: [user, ip], limit: 2/day}\n");
    static const char *const cases[][3] = {
        {"r", "user=a ip=192.0.2.300", "\"192.0.2.300\" is no address or network"},
        {"r", "user=a ip=192.0.2.20,192.0.2.21", "is a list"},
        {"token", "token=sk_l...7ca9e5", "the mask of a secret"},
        {"r", "user=a ip=192.0.2.*", "is no address"},
        {"r", "user=a ip=192.0.2.0/33", "is no address"},
        {"r", "user=a ip=2001:db8::/129", "is no address"},
        {"r", "user=a ip=2001:db8:::1", "is no address"},
        {"r", "user=a ip=64:ff9b::/96", "the IPv4 address inside"},
        {"r", "user=* ip=2002:c000:200::/40", "the IPv4 address inside"},
        {"r", "user=a ip=", "\"ip\" is blank"},
        {"r", "user= ip=192.0.2.1", "\"user\" is blank"},
        {"r", "user=\t ip=192.0.2.0/24", "\"user\" is blank"},
        {"r", "user=* ip=192.0.2.1", "203.0.113.7/32"},
        {"r", "ip=192.0.2.0/24", "or * for every one"},
        {"three", "user=* ip=192.0.2.0/24 host=a", "all other values"},
        {"team", "key=k2", "finds none for that \"key\""},
        {"site", "ip=10.0.0.0/8", "found by the address"},
        {"inside", "user=bob ip=10.0.0.1", "its match"},
        {"inside", "user=ann ip=10.1.0.1", "its match"},
        {"inside", "user=* ip=11.0.0.0/8", "its match"},
        {"inside", "user=ann ip=10.0.9.1", "its except"},
        {"inside", "user=* ip=10.0.9.128/25", "its except"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(cases[i][0], cases[i][1], cases[i][2]);
    assert_int_equal(total(), 0);
    static const char *const good[] = {"user=ann ip=10.0.0.1", "user=* ip=10.0.0.0/8",
                                       "user=ann ip=10.0.8.0/23", "user=ann ip=2001:db8::1:0:0:1"};
    for (size_t i = 0; i < G_N_ELEMENTS(good); i++)
        assert_int_equal(make("inside", good[i], ban), RATION_OK);
    assert_int_equal(make("site", "site=* ip=10.0.0.0/8", ban), RATION_OK);
    assert_int_equal(make("reds", "team=Red", ban), RATION_OK);
    assert_int_equal(make("nat", "ip=64:ff9b::192.0.2.1/128", ban), RATION_OK);
    assert_string_equal(shown->str, "ip=192.0.2.1");

    /* Requests do come without a value, and their key is still named by its id. */
    g_autofree char *id = g_strdup(ration_decision_key_id(ask(RATION_PEEK, "ip=unknown"), 0));
    assert_int_equal(set_key((ration_override_key){.id = id}, ban), RATION_OK);
    assert_int_equal(limit_of("ip=unknown"), 0);
    g_auto(pair_list) given = pairs_of("user= ip=unknown");
    ration_override_key key = {"r", given.items, .attribute_count = given.count};
    assert_int_equal(ration_engine_remove_override(engine, &key, NULL, NULL), RATION_OK);
    stop();
}

TEST(a_ticket_goes_by_its_networks_limit)
{
    start("rules: [{name: r, key: [ip], algorithm: concurrency, limit: unlimited}]");
    set("ip=10.0.0.0/8", "2");
    g_autofree char *slot = g_strdup(ask(RATION_CHECK, "ip=10.0.0.1")->ticket);
    assert_int_equal(admitted("ip=10.0.0.1"), 1);
    assert_int_equal(release_into(decision, slot)->remaining, 1);
    assert_int_equal(admitted("ip=10.0.0.1"), 1);

    reload("rules: [{name: r, key: [ip], limit: 2/day, reserve: true}]", NULL);
    set("ip=10.0.0.0/8", "100/h");
    g_autofree char *ticket = g_strdup(ask(RATION_CHECK, "ip=10.0.0.1")->ticket);
    ration_request settle = {.op = RATION_SETTLE, .ticket = ration_text_of(ticket), .cost = 30};
    ration_engine_decide(engine, &settle, decision);
    assert_int_equal(decision->remaining, 70);
    assert_int_equal(decision->reset_after_us, HOUR_US * 3 / 10);
    stop();
}

TEST(explaining_shows_the_networks_override)
{
    start(BY_IP);
    set("ip=10.0.0.0/8", "unlimited");
    g_auto(pair_list) given = pairs_of("ip=10.0.0.1");
    ration_request request = {.attributes = given.items, .attribute_count = 1};
    ration_explanation *explanation;
    assert_int_equal(ration_engine_explain(engine, &request, &explanation, NULL), RATION_OK);
    const ration_finding *found = explanation->findings[0];
    assert_int_equal(found->kind, RATION_FINDING_EXEMPT);
    assert_string_equal(found->key, "ip=10.0.0.1");
    assert_string_equal(found->override->key, "ip=10.0.0.0/8");
    ration_explanation_free(explanation);
    stop();
}

TEST(an_override_may_end_at_a_given_time)
{
    start(BY_IP);
    now_ns = RATION_MINUTE;
    ration_override_terms terms = {RATION_OVERRIDE_BAN, .expires_us = HOUR_US};
    assert_int_equal(make("r", "ip=::1", terms), RATION_OK);
    assert_int_equal(ask(RATION_PEEK, "ip=::1")->retry_after_us, HOUR_US / 60 * 59);
    now_ns = RATION_HOUR;
    assert_int_equal(make("r", "ip=::1", terms), RATION_ERROR_REQUEST);
    assert_non_null(strstr(shown->str, "has passed"));
    stop();
}

#define BLOCKING(fields)                                                                           \
    "attributes: {key: {secret: true}}\n"                                                          \
    "rules: [{name: r, match: {path: /in}, key: [user, key], " fields "}]"
#define ANN "user=ann key=sk_live_1234567"

TEST(a_block_is_lifted_whatever_its_rule_matches_or_keeps)
{
    static const char *const policies[] = {
        BLOCKING("limit: 2/day, block_for: 2d"),
        BLOCKING("limit: 2/day, block_for: [2d, 9d], reserve: true"),
        BLOCKING("limit: 2/day, block_for: 2d, algorithm: fixed_window, history: 2"),
        BLOCKING("limit: 2/day, block_for: 2d, algorithm: sliding_log, cost: 1"),
        BLOCKING("limit: 2, block_for: 2d, algorithm: concurrency"),
        BLOCKING("limit: unlimited, tiers: [{match: {user: ann}, limit: 2/day}], block_for: 2d"),
    };
    g_auto(pair_list) given = pairs_of(ANN);
    ration_override_key key = {"r", given.items, .attribute_count = given.count};
    for (size_t i = 0; i < G_N_ELEMENTS(policies); i++) {
        start(policies[i]);
        assert_int_equal(ration_engine_lift_block(engine, &key, NULL, NULL),
                         RATION_ERROR_NOT_FOUND);
        assert_int_equal(admitted(ANN " path=/in"), 2);
        ration_block *block;
        assert_int_equal(ration_engine_get_block(engine, &key, &block, NULL), RATION_OK);
        assert_int_equal(block->reason, RATION_REASON_BLOCKED);
        assert_int_equal(block->retry_after_us, 48 * HOUR_US);
        assert_null(strstr(block->key, "1234567"));
        ration_block_free(block);
        assert_int_equal(admitted(ANN " path=/in"), 0);
        assert_int_equal(ration_engine_lift_block(engine, &key, NULL, NULL), RATION_OK);
        assert_int_equal(admitted(ANN " path=/in"), 2);
        assert_int_equal(decision->retry_after_us, 48 * HOUR_US);
        stop();
    }
    start(BLOCKING("limit: 1/day, block_for: 2d, algorithm: distinct, of: file"));
    assert_int_equal(admitted(ANN " path=/in file=a"), 50);
    assert_int_equal(admitted(ANN " path=/in file=b"), 0);
    assert_int_equal(ration_engine_lift_block(engine, &key, NULL, NULL), RATION_OK);
    assert_int_equal(admitted(ANN " path=/in file=b"), 50);
    stop();
}

TEST(a_pause_is_lifted_by_an_id_with_its_label_or_hash)
{
    start(BLOCKING("limit: 2/day, fair_by: team"));
    ask(RATION_PAUSE, ANN " path=/in");
    g_autofree char *id = g_strdup(ration_decision_key_id(decision, 0));
    ration_rule_detail detail;
    ration_decision_detail(decision, 0, &detail);
    ration_override_key key = {.id = id, .label = "user=ann key=sk_l..."};
    assert_int_equal(ration_engine_lift_block(engine, &key, NULL, NULL), RATION_ERROR_REQUEST);
    key.key_hash = detail.key_hash;
    assert_int_equal(ration_engine_lift_block(engine, &key, NULL, NULL), RATION_OK);
    assert_int_equal(admitted(ANN " path=/in"), 2);

    reload(BY_BOTH, NULL);
    ask(RATION_PAUSE, "user=ann ip=2001:db8::1");
    set("user=ann ip=2001:db8::1", "9/day");
    key = (ration_override_key){.id = last_id->str};
    assert_int_equal(ration_engine_lift_block(engine, &key, NULL, NULL), RATION_OK);
    assert_int_equal(admitted("user=ann ip=2001:db8::1"), 9);
    set("user=* ip=2001:db8::/32", "9/day");
    assert_int_equal(ration_engine_get_block(engine, &key, NULL, NULL), RATION_ERROR_REQUEST);
    stop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_most_specific_override_wins_until_it_ends),
        cmocka_unit_test(random_networks_agree_with_a_search_of_them_all),
        cmocka_unit_test(an_ipv6_network_is_no_smaller_than_a_key),
        cmocka_unit_test(a_keys_other_values_are_named_or_any),
        cmocka_unit_test(an_override_that_could_hold_for_nobody_is_refused),
        cmocka_unit_test(a_ticket_goes_by_its_networks_limit),
        cmocka_unit_test(explaining_shows_the_networks_override),
        cmocka_unit_test(an_override_may_end_at_a_given_time),
        cmocka_unit_test(a_block_is_lifted_whatever_its_rule_matches_or_keeps),
        cmocka_unit_test(a_pause_is_lifted_by_an_id_with_its_label_or_hash),
    };
    return cmocka_run_group_tests(tests, make_texts, free_texts);
}
