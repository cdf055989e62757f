#include "policy/fixtures.h"
#include "policy/route.h"

#define ATTRIBUTES                                                                                 \
    "attributes: {user: {fold: true}, mail: {format: email}, phone: {format: phone},\n"            \
    "  kind: {by: method, lookup: {GET: read}},\n"                                                 \
    "  auth: {header: authorization}, plan: {by: a, lookup: {1: ' Pro ', 2: \u00c9, 3: "           \
    "\uff46ree}}}\n"

static GBytes *key_of(const char *attributes, const char *name, ration_text value)
{
    g_autofree char *yaml =
        g_strdup_printf("%srules: [{name: r, limit: 1/s, key: %s}]", attributes, name);
    ration_policy *policy = good_policy(yaml);
    rn_selection *selection = rn_selection_new();
    ration_attribute attribute = {ration_text_of(name), value};
    assert_true(rn_select(policy, &(ration_request){.attributes = &attribute, .attribute_count = 1},
                          selection));
    GBytes *key = g_bytes_new(selection->items[0].key.data, selection->items[0].key.size);
    rn_selection_free(selection);
    ration_policy_free(policy);
    return key;
}

static bool same_key(const char *attributes, const char *name, ration_text a, ration_text b)
{
    g_autoptr(GBytes) first = key_of(attributes, name, a);
    g_autoptr(GBytes) second = key_of(attributes, name, b);
    return g_bytes_equal(first, second);
}

TEST(values_share_a_key_only_if_they_mean_the_same)
{
    static const struct {
        const char *name;
        ration_text a;
        ration_text b;
        bool same;
    } cases[] = {
        {"text", TEXT("Ann"), TEXT("ann"), false},
        {"text", TEXT("a\0b"), TEXT("a\0c"), false},
        {"text", TEXT(""), {NULL, 0}, true},
        {"user", TEXT(" \tAnn\r\n"), TEXT("ann"), true},
        {"user", TEXT("\u3000\uff21nn\u00a0\u2028"), TEXT("ann"), true},
        {"user", TEXT("Stra\u00dfe"), TEXT("STRASSE"), true},
        {"user", TEXT("E\u0301"), TEXT("\u00e9"), true},
        {"user", TEXT("\u00e9"), TEXT("e"), false},
        {"user", TEXT("\u00c9\xff\u00c9"), TEXT("\u00e9\xff\u00e9"), true},
        {"user", TEXT("a\xff"), TEXT("a\xfe"), false},
        {"user", TEXT("a\xff"), TEXT("a\ufffd"), false},
        {"user", TEXT("a\xa0"), TEXT("a"), false},
        {"user", TEXT("\u00e9\0a"), TEXT("\u00e9\0b"), false},
        {"method", TEXT("POST"), TEXT("post"), true},
        {"host", TEXT("Example.ORG.:8443"), TEXT("example.org"), true},
        {"host", TEXT("[::A]:80"), TEXT("[::a]"), true},
        {"host", TEXT("[::1]"), TEXT("[::2]"), false},
        {"host", TEXT("::1"), TEXT("::2"), false},
        {"ip", TEXT(" 203.0.113.7:1000"), TEXT("[::FFFF:cb00:7107]:1"), true},
        {"ip", TEXT("203.0.113.7"), TEXT("203.0.113.8"), false},
        {"ip", TEXT("2001:db8::1"), TEXT("[2001:DB8::ffff:0:0:2]:443"), true},
        {"ip", TEXT("2001:db8::1"), TEXT("2001:db8:0:1::1"), false},
        {"ip", TEXT("fe80::1%eth0"), TEXT("fe80::1"), true},
        {"ip", TEXT("1.2.3.4"), TEXT("\xfe\x01\x02\x03\x04"), false},
        {"ip", TEXT("\xfd\xfe"), TEXT("\xfe"), false},
        {"ip", TEXT("1.2.3.4"), TEXT("1.2.3.4\0"), false},
        {"ip", TEXT("[::1"), TEXT("::1"), false},
        {"ip", TEXT("unknown"), TEXT("other"), false},
        {"path", TEXT("//A/./b/?q=/../c"), TEXT("/a/b"), true},
        {"path", TEXT("/a/b#c"), TEXT("/a/b"), true},
        {"path", TEXT("/../x/%2e%2E/%41%2fb"), TEXT("/a/b"), true},
        {"path", TEXT("/a/.."), TEXT("/"), true},
        {"path", TEXT("./a/b/../../c"), TEXT("c"), true},
        {"path", TEXT("/%C3%89/x/.."), TEXT("/\u00e9"), true},
        {"path", TEXT("/%2561"), TEXT("/a"), false},
        {"path", TEXT("/a%3Fb"), TEXT("/a"), false},
        {"path", TEXT("/a%00b"), TEXT("/a"), false},
        {"path", TEXT("/%zz%4"), TEXT("/%25zz%254"), true},
        {"path", TEXT("/a/..."), TEXT("/"), false},
        {"path", TEXT("/"), TEXT(""), false},
        {"path", TEXT("/a;x=1/b;y=%2Fc\\d"), TEXT("/a/b"), true},
        {"path", TEXT("/x/..;/a\\b%5Cc%3Bd"), TEXT("/a/b/c"), true},
        {"path", TEXT("HTTPS://u@Example.org:1/A?b=/c"), TEXT("/a"), true},
        {"path", TEXT("http://example.org"), TEXT("/"), true},
        {"path", TEXT(";a"), TEXT("/"), true},
        {"path", TEXT("/go/http://a/b"), TEXT("/b"), false},
        {"ip", TEXT("64:ff9b::203.0.113.7"), TEXT("2002:cb00:7107:1::2"), true},
        {"ip", TEXT("64:ff9b::203.0.113.7"), TEXT("203.0.113.7"), true},
        {"ip", TEXT("64:ff9b::203.0.113.7"), TEXT("64:ff9b::203.0.113.8"), false},
        {"ip", TEXT("64:ff9b::1:0:cb00:7107"), TEXT("203.0.113.7"), false},
        {"ip", TEXT("\"x, 192.0.2.1,203.0.113.7:80 , 127.0.0.1,"), TEXT("203.0.113.7"), true},
        {"ip", TEXT("::2%a, 192.0.2.1"), TEXT("192.0.2.1"), true},
        {"ip", TEXT("127.0.0.2, 127.0.0.1"), TEXT("127.0.0.2"), true},
        {"ip", TEXT("for=192.0.2.1, proto=https;For=\"[2001:db8::1]:_a\", for=127.0.0.1"),
         TEXT("2001:db8::2"), true},
        {"ip", TEXT("for=\"x, for=192.0.2.1;host=\"a\\\",for=192.0.2.9\""), TEXT("192.0.2.1"),
         true},
        {"ip", TEXT("for=192.0.2.1, proto=https"), TEXT("unknown"), true},
        {"auth", TEXT(" bearer \t Key-1"), TEXT("Key-1"), true},
        {"auth", TEXT("Bearer key-1"), TEXT("Bearer Key-1"), false},
        {"auth", TEXT("BASIC  a"), TEXT("Basic a"), true},
        {"auth", TEXT("OWN  a"), TEXT("OWN a"), true},
        {"method", TEXT("HEAD"), TEXT("get"), true},
        {"auth", TEXT("Basic a"), TEXT("Bearer a"), false},
        {"auth", TEXT("Bearer "), TEXT(""), true},
        {"mail", TEXT(" Ann+1+2@Example.org. "), TEXT("ann@example.org"), true},
        {"mail", TEXT("a.nn@example.org"), TEXT("ann@example.org"), false},
        {"mail", TEXT("A.n.n+x@googlemail.com"), TEXT("ann@gmail.com"), true},
        {"mail", TEXT("+a@example.org"), TEXT("+b@example.org"), false},
        {"mail", TEXT("@."), TEXT("@"), true},
        {"phone", TEXT("(00) 372 5550-00.01"), TEXT("+37255500001"), true},
        {"phone", TEXT("\u202a\uff0b44 (0)20\u20117946\u00a00001\u202c"), TEXT("+442079460001"),
         true},
        {"phone", TEXT("(0)20 1"), TEXT("0201"), true},
        {"phone", TEXT("+1 001"), TEXT("+11"), false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        if (same_key(ATTRIBUTES, cases[i].name, cases[i].a, cases[i].b) != cases[i].same)
            fail_msg("%s %s and %s", cases[i].name, rn_quote(cases[i].a).text,
                     rn_quote(cases[i].b).text);
    }
}

TEST(the_usual_spelling_is_its_own_key)
{
    static const char *const cases[][2] = {{"auth", "Bearer Key-1"},
                                           {"auth", "Basic YQ=="},
                                           {"auth", "ApiKey a"},
                                           {"auth", "AWS4-HMAC-SHA256 a"},
                                           {"mail", "ann@example.org"},
                                           {"phone", "+37255500001"},
                                           {"path", "/a/b"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        ration_text usual = ration_text_of(cases[i][1]);
        g_autoptr(GBytes) key = key_of(ATTRIBUTES, cases[i][0], usual);
        assert_int_equal(g_bytes_get_size(key), usual.size);
        assert_memory_equal(g_bytes_get_data(key, NULL), usual.data, usual.size);
    }
}

TEST(the_ipv6_prefix_can_be_chosen)
{
    static const char prefix[] = "attributes: {ip: {ipv6_prefix: 30}}\n";
    ration_text base = TEXT("2001:db8::");
    assert_true(same_key(prefix, "ip", base, (ration_text)TEXT("2001:dbb:ffff::")));
    assert_false(same_key(prefix, "ip", base, (ration_text)TEXT("2001:dbc::")));
    assert_false(same_key(prefix, "ip", ration_text_of("1.2.3.4"), ration_text_of("1.2.3.5")));
}

TEST(a_value_may_grow_when_folded)
{
    g_autoptr(GString) ligatures = g_string_new(NULL);
    while (ligatures->len + 3 <= RATION_MAX_VALUE_SIZE)
        g_string_append(ligatures, "\ufdfa");
    g_autoptr(GBytes) key = key_of(ATTRIBUTES, "user", ration_text_of(ligatures->str));
    assert_int_equal(g_bytes_get_size(key), ligatures->len * 11);
}

static bool applies(const char *fields, const char *attributes)
{
    g_autofree char *yaml =
        g_strdup_printf(ATTRIBUTES "rules: [{name: r, limit: 1/s, %s}]", fields);
    ration_policy *policy = good_policy(yaml);
    rn_selection *selection = rn_selection_new();
    assert_true(select_for(policy, (ration_request){0}, attributes, selection));
    bool selected = selection->count == 1;
    rn_selection_free(selection);
    ration_policy_free(policy);
    return selected;
}

static void assert_applies(const char *fields, const char *requests, bool expected)
{
    g_auto(GStrv) each = g_strsplit(requests, "|", -1);
    for (char **attributes = each; *attributes; attributes++) {
        if (applies(fields, *attributes) != expected)
            fail_msg("%s with %s", fields, *attributes);
    }
}

TEST(patterns_fit_what_they_say)
{
    /* A rule's fields, requests to which it applies, and requests to which it does not. */
    static const char *const cases[][3] = {
        {"match: {a: [no, 007, 1.10]}", "a=no|a=007|a=1.10", "a=false|a=NO|a=7|a=1.1"},
        {"match: {a: [1, 2, 3, 4, 5, 6]}", "a=1|a=6", "a=7|a=|b=1"},
        {"match: {a: x, b: y}", "a=x b=y", "a=x|b=y|a=y b=x"},
        {"except: {a: x, b: y}", "a=x|b=y", "a=x b=y"},
        {"match: {}, except: {}", "a=x", ""},
        {"match: {a: []}", "", "a=x|a="},
        {"match: {a: ''}", "a=|b=x", "a=x"},
        {"match: {a: '*'}", "a=x|a=*", "a=|b=x"},
        {"match: {a: 'ab*ba'}", "a=abba|a=ab/ba", "a=aba|a=abbax|a=xabba"},
        {"match: {a: '*a**b*b'}", "a=abb|a=xaxbxb", "a=ab|a=bab"},
        {"match: {a: 'x/*'}", "a=x/", "a=x"},
        {"match: {user: ' \u00c9*@Example.org'}", "user=\u00e9va@EXAMPLE.org",
         "user=eva@example.org"},
        {"match: {method: get}", "method=GET", "method=GETS"},
        {"match: {host: '*.Example.org:443'}", "host=a.example.ORG:80", "host=example.org"},
        {"match: {path: /API/*}", "path=/api|path=/api/|path=//Api/a/b", "path=/apis|path=/"},
        {"match: {path: /*}", "path=/|path=/a", "path=|path=a"},
        {"match: {path: /u/*/posts/*}", "path=/u/1/posts|path=/u/1/posts/2", "path=/u/1"},
        {"match: {path: /a%2A}", "path=/a*", "path=/ab"},
        {"match: {path: /api/*}", "path=/x/../api/a|path=/api/../x|path=/api/%2e%2e",
         "path=/x/../y"},
        {"except: {path: /open/*}", "path=/open/../api|path=/api/../open/a",
         "path=/open/a|path=/open/a/../b|path=//open/./"},
        {"match: {ip: 10.0.0.0/9}", "ip=10.0.0.0|ip=10.127.255.255:1|ip=::ffff:10.0.0.1",
         "ip=9.255.255.255|ip=10.128.0.0|ip=a00::|ip=10.x|ip="},
        {"match: {ip: [10.1.0.0/16, 10.0.0.0/8, 10.2.0.0/16, 12.0.0.9/8]}",
         "ip=10.3.0.0|ip=12.0.0.0", "ip=11.0.0.0"},
        {"match: {ip: '::/0'}", "ip=::1|ip=ffff::", "ip=1.2.3.4|ip=::ffff:1.2.3.4"},
        {"match: {ip: 0.0.0.0/0}", "ip=255.255.255.255", "ip=::1"},
        {"match: {ip: '::ffff:10.0.0.0/104'}", "ip=10.9.9.9", "ip=11.0.0.0"},
        {"match: {ip: '2001:db8::1'}", "ip=[2001:DB8:0::1]:80", "ip=2001:db8::2"},
        {"match: {ip: [192.168.*, '2001:DB8:*']}", "ip=::ffff:192.168.0.1|ip=2001:0db8::1",
         "ip=1.1.1.1"},
        {"match: {ip: [unknown, 42.42.42.42]}", "ip=unknown|ip=42.42.42.42", "ip=42.42.42.43"},
        {"match: {ip: 10.0.0.0/8}", "ip=64:ff9b::10.0.0.1|ip=2002:a00:1::|ip=1.1.1.1,10.0.0.1",
         "ip=10.0.0.1,1.1.1.1"},
        {"match: {ip: '2002::/16'}", "ip=2002:a00:1::", "ip=10.0.0.1"},
        {"match: {method: GET}", "method=GET|method=head", "method=POST"},
        {"match: {method: GET}, except: {method: HEAD}", "method=GET", "method=HEAD"},
        {"match: {path: ['/a/{id}', '/b/:id', '/c/<int:id>', '/d/[id]', '/e/{id:\\d{3}}']}",
         "path=/a/1|path=/B/x/|path=/c/a%2Fb|path=/d/1;x|path=/e/1",
         "path=/a|path=/b/1/2|path=/c/"},
        {"match: {path: ['/f/{name}.json', '/v{n}/:id:undo', '/{id}']}",
         "path=/f/a.b.json|path=/v2/7:undo|path=/x", "path=/f/.json|path=/f/a/b.json|path=/"},
        {"match: {path: ['/u/{id}/*', '/a/{rest...}', '/b/<path:p>', '/c/{proxy+}']}",
         "path=/u/1|path=/u/1/x/y|path=/a/1/2|path=/b/1/2|path=/c/1/2", "path=/u|path=/ab"},
        {"match: {path: [/s/*filepath, 'u/<int:id>/', '/f/:a-:b', '/g/:a.:b', '/@:user', "
         "'/h/:a-b']}",
         "path=/s/a/b.css|path=/u/7|path=/f/x-y|path=/g/a.txt|path=/@ann|path=/h/7",
         "path=/f/x|path=/ann"},
        {"match: {path: [/*json, /.*, health]}", "path=/a.json|path=/.env|path=/health|path=health",
         "path=/a"},
        {"match: {kind: read}", "method=GET|method=HEAD", "method=PUT"},
        {"match: {auth: ['AWS4*', '*MAC*']}", "auth=AWS4\ta|auth=HMAC\ta", "auth=Basic\ta"},
        {"match: {path: '/things:batch'}", "path=/things:batch", "path=/things:other"},
        {"match: {path: /login}",
         "path=/login;a=1|path=/x/..;/login|path=\\login|path=/a\\b/../login|path=/a%2Fb/../login|"
         "path=/login;/../login|path=/a;%2F..%2Flogin;x|path=http://a/login",
         "path=/login.json|path=/a;/login"},
        {"except: {path: /open/*}", "path=/open/..;/a|path=/open;a/b|path=/open\\a|path=/open%2Fa",
         "path=/open/a;b|path=/open/a%2Fb|path=/open/a\\b"},
        {"except: {path: ['/a%2Fb', '/c%2Fd/*']}", "path=/a", "path=/a%2Fb|path=/c%2fd/e"},
        {"match: {path: ['*;debug', '*/../*', '*\\*']}", "path=/a;debug|path=/a/../b|path=/a\\b",
         "path=/a|path=/a/b"},
        {"match: {auth: 'sk_*'}", "auth=sk_1", "auth=pk_1"},
        {"match: {auth: ['Bearer *']}", "auth=a", "auth="},
        {"match: {auth: ['bearer*']}", "auth=a", "auth="},
        {"match: {auth: 'Digest*'}", "auth=digest\ta", "auth=a"},
        {"match: {auth: '*'}", "auth=a", "auth=|auth=Bearer"},
        {"match: {mail: '*@Example.org', phone: '00 372*'}", "mail=a+b@example.ORG phone=+372-1",
         "mail=a@example.org phone=+358"},
        {"match: {plan: [pro, \u00e9]}", "a=1|a=2", "a=3|a=4"},
        {"except: {plan: ['PR*', Free]}", "a=2", "a=1|a=3"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_applies(cases[i][0], cases[i][1], true);
        assert_applies(cases[i][0], cases[i][2], false);
    }
}

TEST(many_stars_do_not_backtrack)
{
    g_autoptr(GString) fields = g_string_new("match: {a: '");
    for (int i = 0; i < 100; i++)
        g_string_append(fields, "*a");
    g_autofree char *attribute = g_strnfill(RATION_MAX_VALUE_SIZE, 'a');
    attribute[1] = '=';
    assert_false(applies(g_string_append(fields, "*b*'}")->str, attribute));
}

static char *random_text(GRand *chance, const char *const *pieces, int piece_count)
{
    GString *text = g_string_new(NULL);
    for (int left = g_rand_int_range(chance, 0, 9); left > 0; left--)
        g_string_append(text, pieces[g_rand_int_range(chance, 0, piece_count)]);
    return g_string_free(text, FALSE);
}

static char *replaced(const char *text, const char *piece, const char *by)
{
    GString *changed = g_string_new(text);
    g_string_replace(changed, piece, by, 0);
    return g_string_free(changed, FALSE);
}

TEST(a_route_fits_what_its_regular_expression_does)
{
    static const char *const pieces[] = {"a", "b", "/", "*", "{x}"};
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    size_t fit_count = 0;
    for (int i = 0; i < 3000; i++) {
        g_autofree char *pattern = random_text(chance, pieces, 5);
        g_autoptr(GString) route = g_string_new(NULL);
        if (rn_route_compile(ration_text_of(pattern), route))
            continue;
        g_autofree char *starred = replaced(pattern, "*", ".*");
        g_autofree char *form = replaced(starred, "{x}", "[^/]+");
        g_autofree char *whole = g_strconcat("^", form, "$", NULL);
        g_autoptr(GRegex) regex = g_regex_new(whole, 0, 0, NULL);
        for (int j = 0; j < 30; j++) {
            g_autofree char *path = random_text(chance, pieces, 3);
            bool fits = rn_route_fits(ration_text_of(route->str), ration_text_of(path));
            if (fits != g_regex_match(regex, path, 0, NULL))
                fail_msg("%s with %s", pattern, path);
            fit_count += fits;
        }
    }
    assert_true(fit_count > 3000);
}

TEST(a_pattern_that_could_never_fit_is_a_mistake)
{
    static const char *const cases[][2] = {
        {"path: '/a/{b,c}'", "has a choice"},   {"path: '/a/:id?'", "optional"},
        {"path: '/a/{id?}'", "optional"},       {"path: '/a/:id(\\d+)'", "has a form"},
        {"path: '/*x{id}'", "after a *"},       {"path: '/login$'", "regular expression"},
        {"mail: '*+test@example.org'", "+tag"}, {"mail: 'a@b.org, c@d.org'", "as a list"},
        {"ip: '::1, ::2'", "is no address"},    {"auth: Bearer", "without a token"},
        {"path: '/u{/:id}'", "optional"},       {"path: '/u(.:format)'", "optional"},
        {"path: /api/.*", "regular"},           {"path: '/u/[0-9]+'", "regular"},
        {"path: '/u/(\\d+)'", "regular"},       {"path: '/(a|b)'", "regular"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *yaml =
            g_strdup_printf(ATTRIBUTES "rules: [{name: r, limit: 1/s, match: {%s}}]", cases[i][0]);
        g_autofree char *mistakes = mistakes_in(yaml);
        assert_holds(mistakes, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_share_a_key_only_if_they_mean_the_same),
        cmocka_unit_test(the_ipv6_prefix_can_be_chosen),
        cmocka_unit_test(a_value_may_grow_when_folded),
        cmocka_unit_test(patterns_fit_what_they_say),
        cmocka_unit_test(many_stars_do_not_backtrack),
        cmocka_unit_test(the_usual_spelling_is_its_own_key),
        cmocka_unit_test(a_route_fits_what_its_regular_expression_does),
        cmocka_unit_test(a_pattern_that_could_never_fit_is_a_mistake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
