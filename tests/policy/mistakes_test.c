#include "policy/fixtures.h"

/* In these, ^ marks where the one mistake must be reported. */
typedef struct mistake_case {
    const char *marked;
    const char *expected;
} mistake_case;

static void assert_each(const char *before, const mistake_case *cases, size_t count,
                        const char *after)
{
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GString) yaml = g_string_new(before);
        g_string_append_printf(yaml, "%s%s", cases[i].marked, after);
        size_t offset = strcspn(yaml->str, "^");
        g_string_erase(yaml, (gssize)offset, 1);
        g_autofree char *errors = mistakes_in(yaml->str);
        g_autofree char *place = g_strdup_printf("p.yaml:1:%zu: ", offset + 1);
        if (!g_str_has_prefix(errors, place) || strchr(errors, '\n')[1] != '\0')
            fail_msg("%s\nexpected one mistake, at %s\n%s", yaml->str, place, errors);
        assert_holds(errors, cases[i].expected);
    }
}

TEST(mistakes_in_the_outline)
{
    static const mistake_case cases[] = {
        {"^[a]", "the policy is a list; it must be a map"},
        {"^{version: 1}", "has no rules"},
        {"{rules: ^{name: a}}", "rules is a map"},
        {"{rules: [], version: ^2}", "write version: 1"},
        {"{rules: [], ^atributes: {}}", "did you mean \"attributes\"?"},
        {"{rules: [], ^zzz: 1}", "use version, trusted_proxies, remember_for, attributes or rules"},
        {"{rules: [], trusted_proxies: ['::1', ^10.0.0.0/33]}", "no address or network"},
        {"rules: [^a]", "a rule is a single value"},
        {"rules: [^{limit: 1/s}]", "has no name"},
        {"rules: [^{name: a, burst: 2}]", "has no limit"},
        {"rules: [{name: ^a b, limit: 1/s}]", "cannot be a rule's name"},
        {"rules: [{name: ^\"a\\0\", limit: 1/s}]", "holds a NUL"},
        {"rules: [{name: a, limit: 1/s}, {name: ^a, limit: 1/s}]", "rule 1 is already named \"a\""},
        {"rules: [&r {name: a, limit: ^1/x}, {<<: *r, name: b}]", "unknown unit"},
    };
    assert_each("", cases, G_N_ELEMENTS(cases), "");
}

TEST(mistakes_in_a_rule)
{
    static const mistake_case cases[] = {
        {"^brust: 2", "unknown field \"brust\"; did you mean \"burst\"?"},
        {"^Block-For: 1h", "did you mean \"block_for\"?"},
        {"^\"\\e[2J\": 1", "unknown field \"\\x1b[2J\""},
        {"^limit: 2/s", "\"limit\" is repeated"},
        {"algorithm: ^sliding-log", "did you mean \"sliding_log\"?"},
        {"algorithm: fixed_window, ^burst: 2", "use algorithm: token_bucket or leaky_bucket"},
        {"algorithm: leaky_bucket, ^max_delay: 1s", "max_delay does not go with leaky_bucket"},
        {"^hold_for: 1s", "hold_for does not go with token_bucket"},
        {"^timezone: UTC", "timezone does not go with token_bucket"},
        {"algorithm: fixed_window, ^timezone: UTC", "aligned to the Unix epoch"},
        {"burst: ^0", "a burst of 0"},
        {"burst: ^1.5", "not a whole number"},
        {"burst: ^[1]", "burst is a list"},
        {"cost: ^-1", "is negative"},
        {"cost: ^cost", "cannot be an attribute"},
        {"key: [a, ^a]", "already in the key"},
        {"key: ^'user, ip'", "like [user, ip]"},
        {"key: [^'']", "is empty"},
        {"match: ^~", "match has no value"},
        {"match: {a: ^null}", "write \"\" to match a missing attribute"},
        {"match: {a: [b, ^[c]]}", "a pattern is a list"},
        {"except: {^ticket: a}", "cannot be an attribute"},
        {"match: {ip: ^10.0.0.0/x}", "no address or network"},
        {"match: {ip: ^10.0.0.256}", "no address or network"},
        {"match: {ip: ^10.0.0.1-10.0.0.9}", "no address or network"},
        {"match: {ip: ^'2001:db8::g'}", "no address or network"},
        {"match: {path: ^/a%2A/*}", "an encoded *"},
        {"match: {method: ^'GET, POST'}", "write several as a list"},
        {"match: {method: ^GET|POST}", "write several as a list"},
        {"except: {host: ^a.example b.example}", "write several as a list"},
        {"match: {host: ^'https://example.org'}", "is not a host"},
        {"match: {path: ^'^/api/.*'}", "a regular expression"},
        {"match: {path: ^'https://example.org/api/*'}", "is a URL"},
        {"match: {path: ^'/a, /b'}", "several paths as a list"},
        {"match: {path: [/a, ^POST /login]}", "match method apart"},
        {"block_for: ^60", "no unit of time"},
        {"degrade_at: ^0.8", "like 80%"},
        {"shadow: ^maybe", "true or false"},
        {"on_full: ^drop", "use deny or allow"},
        {"message: ^''", "message is empty"},
        {"adaptive: ^true", "adaptive is"},
        {"adaptive: ^{min: 1/s}", "needs both min and target_latency"},
        {"adaptive: {min: ^2/s, target_latency: 1s}", "at most the limit, 1/s"},
        {"adaptive: {min: ^0/s, target_latency: 1s}", "must be above 0"},
        {"adaptive: {min: ^1/min, target_latency: 1s}", "another period than the limit"},
        {"adaptive: {min: 1/s, target_latency: ^0}", "like 200ms"},
        {"adaptive: {min: 1/s, target_latency: 1s}, sharing: ^lease", "does not go with adaptive"},
        {"durable: ^always", "true or false"},
        {"sharing: ^leased", "did you mean \"lease\"?"},
        {"sharing: ^lease, algorithm: sliding_log", "a lease does not go with sliding_log"},
        {"sharing: ^lease, algorithm: leaky_bucket", "a lease does not go with leaky_bucket"},
        {"sharing: ^lease, block_for: 1h", "a lease does not go with block_for"},
        {"sharing: ^lease, max_delay: 1s", "a lease does not go with max_delay"},
        {"sharing: local, ^on_store_error: deny", "never asks Redis"},
        {"on_store_error: ^open", "unknown on_store_error"},
        {"tiers: ^{a: b}", "tiers is a map"},
        {"tiers: [^{limit: 2/s}]", "the tier has no match"},
        {"tiers: [^{match: {a: b}}]", "the tier changes nothing"},
        {"tiers: [{match: {a: b}, cost: 2, ^key: a}]",
         "use match, limit, burst, cost, soft or weight"},
        {"algorithm: sliding_window, tiers: [{match: {a: b}, limit: ^60/min}]", "write it as N/s"},
        {"tiers: [{match: {a: b}, limit: 0/s, ^burst: 1}]", "a limit of 0 takes no burst"},
        {"tiers: [{match: {a: b}, limit: unlimited, ^cost: 1}]", "counts no cost"},
        {"algorithm: sliding_log, tiers: [{match: {}, ^burst: 1}]", "does not go with sliding_log"},
    };
    assert_each("rules: [{name: r, limit: 1/s, ", cases, G_N_ELEMENTS(cases), "}]");
}

TEST(mistakes_that_depend_on_the_limit)
{
    static const mistake_case cases[] = {
        {"limit: ^100/M, burst: 5", "ambiguous"},
        {"algorithm: ^window, limit: 1/month, timezone: UTC", "unknown algorithm"},
        {"algorithm: ^slots, limit: 5, hold_for: 1s", "unknown algorithm"},
        {"limit: 0/s, ^burst: 1", "a limit of 0 takes no burst"},
        {"limit: unlimited, ^burst: 1", "unlimited takes no burst"},
        {"limit: unlimited, tiers: [{match: {}, ^burst: 1}]", "unlimited takes no burst"},
        {"algorithm: sliding_log, limit: unlimited, "
         "tiers: [{match: {}, limit: 1/h}, {match: {}, limit: ^1/s}]",
         "N/h"},
        {"limit: 1/s, ^anchor: 2027-01-01", "does not go with token_bucket"},
        {"algorithm: fixed_window, limit: 1/s, ^burst_from: size", "does not go with"},
        {"algorithm: fixed_window, limit: 1/month, anchor: ^15", "is not a time"},
        {"algorithm: fixed_window, limit: 1/month, anchor: ^2027-02-30", "is not a time"},
        {"algorithm: fixed_window, limit: 1/month, anchor: ^path", "a client sets"},
        {"limit: unlimited, ^limit_from: quota", "needs a period"},
        {"limit: 1/s, soft: true, ^block_for: 1h", "never denies"},
        {"algorithm: concurrency, limit: 1, hold_for: ^0", "held for no time"},
        {"algorithm: fixed_window, limit: 1/day, timezone: ^Mars/Olympus", "unknown time zone"},
        {"algorithm: fixed_window, limit: 1/24h, ^timezone: UTC", "aligned to the Unix epoch"},
        {"algorithm: fixed_window, limit: ^1/dai, timezone: UTC", "unknown unit"},
        {"algorithm: fixed_window, limit: 1/day, tiers: [{match: {}, limit: ^2/24h}]", "N/day"},
    };
    assert_each("rules: [{name: r, ", cases, G_N_ELEMENTS(cases), "}]");
}

TEST(mistakes_in_reservations_shares_and_blocks)
{
    static const mistake_case cases[] = {
        {"reserve: ^maybe", "true or false"},
        {"reserve: false, ^hold_for: 1s", "unless it has reserve: true"},
        {"reserve: true, hold_for: ^0", "good for no time"},
        {"reserve: true, hold_for: ^600", "no unit of time"},
        {"reserve: true, sharing: ^lease", "a lease does not go with reserve"},
        {"algorithm: sliding_log, ^fair_by: t", "use algorithm: token_bucket or concurrency"},
        {"algorithm: leaky_bucket, ^fair_by: t", "fair_by does not go with leaky_bucket"},
        {"fair_by: ^[t, u]", "is a list"},
        {"fair_by: ^cost", "cannot be an attribute"},
        {"key: [m, t], fair_by: ^t", "\"t\" is in the key"},
        {"^fair_by: t, block_for: 1h", "fair_by does not go with block_for"},
        {"^fair_by: t, block_for: [1h, 2h]", "fair_by does not go with block_for"},
        {"^fair_by: t, max_delay: 1s", "fair_by does not go with max_delay"},
        {"^fair_by: t, soft: true", "fair_by does not go with soft"},
        {"^fair_by: t, tiers: [{match: {a: b}, soft: true}]", "fair_by does not go with soft"},
        {"fair_by: t, sharing: ^lease", "a lease does not go with fair_by"},
        {"^weight: 2", "weight goes with fair_by"},
        {"tiers: [{match: {a: b}, ^weight: 2}]", "weight goes with fair_by"},
        {"fair_by: t, weight: ^0", "from 1 to 1000000"},
        {"fair_by: t, weight: ^1000001", "is not a weight"},
        {"fair_by: t, weight: ^0.5", "is not a weight"},
        {"fair_by: t, tiers: [{match: {a: b}, weight: ^-1}]", "is not a weight"},
        {"fair_by: t, weight: ^[1]", "weight is a list"},
        {"fair_by: t, weight: ^path", "a client sets \"path\""},
        {"fair_by: t, weight: ^asked", "a client sets \"asked\""},
        {"fair_by: t, weight: ^heavy", "\"much\" is not a weight"},
        {"block_for: ^[]", "block_for has 0 lengths"},
        {"block_for: ^[1s,1s,1s,1s,1s,1s,1s,1s,1s,1s,1s,1s,1s,1s,1s,1s,1s]", "from 1 to 16"},
        {"block_for: [1min, ^0]", "a block of no time"},
        {"block_for: [^1, 1h]", "no unit of time"},
        {"block_for: [1min, ^[1h]]", "block_for is a list"},
        {"block_for: [1min, 1h], forgive_after: ^0", "forgiven at once"},
        {"block_for: [1min, 1h], forgive_after: ^1", "no unit of time"},
        {"block_for: 1h, ^forgive_after: 1d", "goes with blocks that grow"},
        {"^forgive_after: 1d", "goes with blocks that grow"},
        {"^block_for: [1min, 1h], soft: true", "never denies"},
        {"block_for: [1min, 1h], sharing: ^lease", "a lease does not go with block_for"},
    };
    assert_each("{attributes: {asked: {header: X-Weight}, heavy: {default: much}}, "
                "rules: [{name: r, limit: 1/s, ",
                cases, G_N_ELEMENTS(cases), "}]}");
}

TEST(mistakes_in_rules_of_values_and_slots)
{
    static const mistake_case cases[] = {
        {"^distinct, limit: 1/h", "name it, like of: user"},
        {"sliding_log, limit: 1/h, ^of: u", "use algorithm: distinct"},
        {"distinct, of: ^u, key: [ip, u], limit: 1/h", "\"u\" is in the key"},
        {"distinct, of: ^[u, v], limit: 1/h", "is a list"},
        {"distinct, of: u, limit: ^10", "write a count and a period"},
        {"distinct, of: u, limit: 1/h, ^cost: 2", "whatever they cost"},
        {"distinct, of: u, limit: 1/h, tiers: [{match: {a: b}, ^cost: c}]", "whatever they cost"},
        {"distinct, of: u, limit: 1/h, tiers: [{match: {a: b}, limit: ^1/s}]", "write it as N/h"},
        {"distinct, of: u, limit: 1/h, ^burst: 2", "burst does not go with distinct"},
        {"distinct, of: u, limit: 1/h, ^reserve: true", "reserve does not go with distinct"},
        {"distinct, of: u, limit: 1/h, ^hold_for: 1s", "hold_for does not go with distinct;"},
        {"distinct, of: u, limit: 1/h, ^fair_by: t", "fair_by does not go with distinct"},
        {"distinct, of: u, limit: 1/h, sharing: ^lease", "a lease does not go with distinct"},
        {"^unique, of: u, limit: 1/h", "unknown algorithm"},
        {"^fair, fair_by: t, weight: 2, limit: 1/h", "unknown algorithm"},
        {"concurrency, limit: 1, ^reserve: true", "reserve does not go with concurrency"},
    };
    assert_each("rules: [{name: r, algorithm: ", cases, G_N_ELEMENTS(cases), "}]");
}

TEST(mistakes_in_attributes)
{
    static const mistake_case cases[] = {
        {"a: ^true", "an attribute is a single value"},
        {"^idempotency_key: {}", "cannot be an attribute"},
        {"a: {geoip: ^x.mmdb}", "cannot read countries"},
        {"ip: {^geoip: x.mmdb}", "name the attribute country"},
        {"a: {header: ^'X-Key:'}", "not the name of a header"},
        {"a: {cookie: ^a=b}", "not the name of a cookie"},
        {"a: {header: A, ^query: a}", "keep either header or query"},
        {"a: {^lookup: {}}", "needs the attribute to look up"},
        {"a: {^by: b}", "by goes with a lookup"},
        {"a: {by: ^a, lookup: {}}", "lead back to it"},
        {"a: {by: b, lookup: ^nowhere.yaml}", "cannot read the lookup file \"nowhere.yaml\""},
        {"a: {by: b, lookup: ^[x]}", "a lookup is a list"},
        {"a: {by: b, lookup: {x: ^~}}", "entry has no value"},
        {"a: {by: host, lookup: {z: 0, x: 1, ^X: 2}}", "the same as the one on line 1"},
        {"a: {by: ip, lookup: {^10.0.0.0/8: x}}", "single addresses"},
        {"a: {^ipv6_prefix: 56}", "only with the attribute ip"},
        {"ip: {ipv6_prefix: ^129}", "from 1 to 128"},
        {"a: {default: ^[b]}", "default is a list"},
    };
    assert_each("{rules: [], attributes: {", cases, G_N_ELEMENTS(cases), "}}");
}

TEST(all_mistakes_come_at_once_in_file_order)
{
    g_autofree char *errors = mistakes_in("rules:\n"
                                          "  - shadow: 2\n"
                                          "    name: a\n"
                                          "    name: b\n"
                                          "  - {name: c, algorithm: x, limit: y}\n"
                                          "attributes:\n"
                                          "  a: {lookup: {}, by: b}\n"
                                          "  b: {lookup: {}, by: a}\n");
    g_auto(GStrv) lines = g_strsplit(errors, "\n", -1);
    static const char *const places[] = {
        ":2:5: ", ":2:13: ", ":4:5: ", ":5:26: ", ":5:36: ", ":7:23: ", ":8:23: "};
    assert_int_equal(g_strv_length(lines), G_N_ELEMENTS(places) + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
        assert_holds(lines[i], places[i]);
}

TEST(the_most_rules_and_the_longest_chain_are_the_last_to_load)
{
    g_autoptr(GString) rules = g_string_new("rules:\n");
    for (int i = 0; i < RATION_MAX_RULES; i++)
        g_string_append_printf(rules, "- {name: r%d, limit: 1/s}\n", i);
    ration_policy_free(good_policy(rules->str));
    g_autofree char *too_many = mistakes_in(g_string_append(rules, "- {}")->str);
    assert_holds(too_many, "p.yaml:10002:3: there are too many rules; the most is 10000");

    g_autoptr(GString) chain = g_string_new("rules: [{name: r, limit: 1/s, match: {a32: x}}]\n"
                                            "attributes:\n");
    for (int i = 0; i < RN_MAX_LOOKUP_CHAIN; i++)
        g_string_append_printf(chain, "  a%d: {by: a%d, lookup: {x: x}}\n", i + 1, i);
    ration_policy *policy = good_policy(chain->str);
    rn_selection *selection = rn_selection_new();
    assert_true(select_for(policy, (ration_request){0}, "a0=x", selection));
    assert_int_equal(selection->count, 1);
    rn_selection_free(selection);
    ration_policy_free(policy);
    g_autofree char *too_long =
        mistakes_in(g_string_append(chain, "  z: {by: a32, lookup: {}}")->str);
    assert_holds(too_long, "p.yaml:35:11: the lookups behind \"z\" go on past 32");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mistakes_in_the_outline),
        cmocka_unit_test(mistakes_in_a_rule),
        cmocka_unit_test(mistakes_that_depend_on_the_limit),
        cmocka_unit_test(mistakes_in_reservations_shares_and_blocks),
        cmocka_unit_test(mistakes_in_rules_of_values_and_slots),
        cmocka_unit_test(mistakes_in_attributes),
        cmocka_unit_test(all_mistakes_come_at_once_in_file_order),
        cmocka_unit_test(the_most_rules_and_the_longest_chain_are_the_last_to_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
