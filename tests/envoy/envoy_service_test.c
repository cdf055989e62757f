/* Matching and counting, on a virtual clock.
 *
 * A request is descriptors with spaces between, each "key=value,key=value". An entry named #hits,
 * #refund or #limit (a count each minute) sets that field instead. An answer is "ok" or "over",
 * and then each status as remaining/limit, with a ! if it is over. */
#include "envoy/fixture.h"
#include "server/envoy/answer.h"
#include "server/envoy/plan.h"
#include "server/envoy/proto_json.h"

#include <jansson.h>

#define LIMIT(count) "rate_limit: {unit: minute, requests_per_unit: " #count "}"

static bench rig;
static envoy_context *context;
static envoy_verdict verdict;
static request_problem problem;
static const char *domain;

static void start(const char *descriptors)
{
    bench_start(&rig, descriptors);
    context = envoy_context_new(&rig.settings, rig.decider);
    domain = "d";
}

static void stop(void)
{
    envoy_context_free(context);
    bench_stop(&rig);
}

static json_t *descriptor_json(const char *text)
{
    json_t *descriptor = json_pack("{s:[]}", "entries");
    g_auto(GStrv) entries = g_strsplit(text, ",", -1);
    for (char **entry = entries; *entry; entry++) {
        char *value = strchr(*entry, '=');
        *value++ = '\0';
        if (strcmp(*entry, "#hits") == 0)
            json_object_set_new(descriptor, "hitsAddend", json_string(value));
        else if (strcmp(*entry, "#refund") == 0)
            json_object_set_new(descriptor, "isNegativeHits", json_true());
        else if (strcmp(*entry, "#limit") == 0)
            json_object_set_new(
                descriptor, "limit",
                json_pack("{s:s, s:s}", "requestsPerUnit", value, "unit", "MINUTE"));
        else
            json_array_append_new(json_object_get(descriptor, "entries"),
                                  json_pack("{s:s, s:s}", "key", *entry, "value", value));
    }
    return descriptor;
}

static const Rls__Request *request_of(const char *text)
{
    json_t *list = json_array();
    g_auto(GStrv) descriptors = g_strsplit(text, " ", -1);
    for (char **descriptor = descriptors; *descriptor; descriptor++)
        json_array_append_new(list, descriptor_json(*descriptor));
    json_t *root = json_pack("{s:s, s:o}", "domain", domain, "descriptors", list);
    g_autofree char *json = json_dumps(root, 0);
    json_decref(root);
    return proto_json_read(ration_text_of(json), &context->arena, &problem);
}

static const char *summary_of(const Rls__Response *response)
{
    static char text[256];
    int size = sprintf(text, response->overall_code == RLS__CODE__OK ? "ok" : "over");
    for (size_t i = 0; i < response->n_statuses; i++) {
        const Rls__Status *status = response->statuses[i];
        size += sprintf(text + size, " %u", status->limit_remaining);
        if (status->current_limit)
            size += sprintf(text + size, "/%u", status->current_limit->requests_per_unit);
        size += sprintf(text + size, "%s", status->code == RLS__CODE__OK ? "" : "!");
    }
    return text;
}

static const char *ask(const char *request)
{
    decision_round *round = round_begin(rig.decider);
    ration_text plan;
    bool is_answered = envoy_plan(context, request_of(request), &round->requests, &plan, &problem);
    round_submit(round, (net_link){0});
    is_answered = is_answered &&
                  envoy_answer(context, plan, (void *)round->decisions->pdata, &verdict, &problem);
    round_end(round);
    return is_answered ? summary_of(verdict.response) : "refused";
}

#define expect(request, answer) assert_string_equal(ask(request), answer)

static const char *header(const char *name)
{
    for (size_t i = 0; i < verdict.response->n_response_headers_to_add; i++) {
        if (strcmp(verdict.response->response_headers_to_add[i]->key, name) == 0)
            return verdict.response->response_headers_to_add[i]->value;
    }
    return "none";
}

// clang-format off
TEST(a_level_tries_the_value_then_patterns_in_order_then_the_key)
{
    start("- {key: k, " LIMIT(10) "}\n"
          "- {key: k, value: 'a*', " LIMIT(20) "}\n"
          "- {key: k, value: 'ab*', " LIMIT(30) "}\n"
          "- {key: k, value: abc, " LIMIT(40) "}\n"
          "- {key: k, value: 'x*y*yx', " LIMIT(50) "}\n"
          "- {key: any, value: '*', " LIMIT(60) "}\n"
          "- {key: any, " LIMIT(70) "}\n");
    expect("k=abc k=abd k=a k=b k= K=a", "ok 39/40 19/20 19/20 9/10 9/10 0");
    expect("k=xyyx k=x1y2y3yx k=xyx k=xyyx1 any=", "ok 49/50 49/50 9/10 9/10 59/60");
    stop();
}

TEST(a_star_in_a_key_is_matched_with_key_and_value_joined)
{
    start("- {key: tenant, " LIMIT(10) "}\n"
          "- {key: tenant, value: 'a*', " LIMIT(20) "}\n"
          "- {key: 'ten*', " LIMIT(30) "}\n"
          "- {key: tenant, value: 'b*', " LIMIT(40) "}\n"
          "- {key: tenant, value: c, " LIMIT(50) "}\n"
          "- {key: 'x-*', value: gold, descriptors: [{key: '*', " LIMIT(60) "}]}\n"
          "- {key: 'user_a*', share_threshold: true, " LIMIT(70) "}\n");
    expect("tenant=a1 tenant=b1 tenant=c tenant=d tent=d te=n", "ok 19/20 29/30 49/50 29/30 29/30 0");
    expect("tenant=d", "ok 28/30");
    expect("x-plan=gold,k=1 x-plan=golden,k=1 y-plan=gold,k=1", "ok 59/60 0 0");
    expect("user=ann user=bob", "ok 69/70 0");
    expect("user=abe", "ok 68/70");
    stop();
}

TEST(numbers_are_read_as_helm_prints_them)
{
    start("- {key: a, " LIMIT(1e+06) "}\n- {key: b, " LIMIT(4.294967295e+09) "}\n"
          "- {key: c, rate_limit: {unit: day, algorithm: token_bucket, requests_per_unit: 10.0,\n"
          "   burst: 2.5e+06}}\n");
    expect("a=1 b=1 c=1", "ok 999999/1000000 4294967294/4294967295 2499999/10");
    stop();
}

TEST(only_the_last_entry_gives_a_limit_and_nothing_is_tried_twice)
{
    start("- {key: a, " LIMIT(10) ", descriptors: [{key: b, " LIMIT(20) "}]}\n"
          "- {key: a, value: dead-end}\n");
    expect("a=1 a=1,b=1 a=1,c=1 a=1,b=1,c=1 b=1,a=1", "ok 9/10 19/20 0 0 0");
    expect("a=dead-end a=dead-end,b=1 #hits=1", "ok 0 0 0");
    stop();
}

TEST(values_count_apart_unless_they_share_a_threshold)
{
    start("- {key: a, descriptors: [{key: b, " LIMIT(9) "}]}\n"
          "- {key: a, value: 's*', share_threshold: true, " LIMIT(9) ",\n"
          "   descriptors: [{key: b, " LIMIT(9) "}]}\n");
    expect("a=1,b=b2 a=1b,b=2 a=s1 a=s1,b=1", "ok 8/9 8/9 8/9 8/9");
    expect("a=s2 a=s2,b=1 a=s2,b=2", "ok 7/9 7/9 8/9");
    expect("a=s3 a=s4 a=1,b=b2 a=1,b=b2", "ok 5/9 5/9 6/9 6/9");
    stop();
}

TEST(a_denied_request_charges_nothing)
{
    start("- {key: a, " LIMIT(5) "}\n- {key: b, " LIMIT(1) "}\n- {key: zero, " LIMIT(0) "}\n");
    expect("a=1 b=1", "ok 4/5 0/1");
    rig.now_ns = 15 * RATION_SECOND;
    expect("a=1 b=1", "over 4/5 0/1!");
    assert_string_equal(header("Retry-After"), "45");
    assert_string_equal(header("RateLimit"), "\"d.b\";r=0;t=45;a=0;w=45");
    expect("b=2 b=1", "over 1/1 0/1!");
    expect("b=2 b=2", "over 1/1! 1/1!");
    expect("a=2,#hits=18446744073709549568 a=2,#hits=9000", "over 0/5! 0/5!");
    expect("a=1 zero=1", "over 4/5 0/0!");
    assert_string_equal(header("Retry-After"), "none");
    rig.now_ns = RATION_MINUTE;
    expect("a=1 b=1", "ok 4/5 0/1");
    stop();
}

TEST(a_limit_replaces_those_that_it_names)
{
    start("- {key: a, rate_limit: {name: base, unit: minute, requests_per_unit: 1}}\n"
          "- {key: vip, rate_limit: {unit: minute, requests_per_unit: 9, replaces: [{name: base}]}}\n"
          "- {key: root, rate_limit: {unlimited: true, replaces: [{name: x}, {name: base}]}}\n");
    expect("a=1 vip=1 a=2", "ok 0 8/9 0");
    expect("root=1 a=1", "ok 4294967295 0");
    expect("a=1", "ok 0/1");
    stop();
}

TEST(a_shadow_counts_but_never_denies)
{
    start("- {key: s, shadow_mode: true, quota_mode: true, " LIMIT(1) "}\n- {key: a, " LIMIT(5) "}\n");
    expect("s=1 a=1", "ok 0/1 4/5");
    expect("s=1 s=1,#hits=0 a=1", "ok 0/1 0/1 3/5");
    assert_string_equal(header("RateLimit"), "\"d.a\";r=3;t=60;a=3;w=60");
    stop();
}

TEST(quotas_deny_only_when_all_are_over)
{
    start("- {key: p, quota_mode: true, rate_limit: {unit: hour, requests_per_unit: 1}}\n"
          "- {key: q, quota_mode: true, " LIMIT(2) "}\n"
          "- {key: a, " LIMIT(9) "}\n");
    expect("p=1 q=1 a=1", "ok 0/1 1/2 8/9");
    expect("p=1 q=1 a=1", "ok 0/1! 0/2 7/9");
    expect("p=1 q=1 a=1 a=1", "over 0/1! 0/2! 7/9 7/9");
    assert_string_equal(header("Retry-After"), "60");
    assert_string_equal(header("RateLimit"), "\"d.q\";r=0;t=60;a=0;w=60");
    expect("p=1,#hits=0 q=1,#hits=0", "over 0/1! 0/2!");
    expect("p=1 a=1", "over 0/1! 7/9");
    expect("p=2 q=2 a=1,#hits=8", "over 1/1 2/2 0/9!");
    expect("p=2 q=2 a=2", "ok 0/1 1/2 8/9");
    stop();
}

TEST(no_hits_ask_whether_anything_is_left)
{
    start("- {key: t, " LIMIT(10) "}\n- {key: a, " LIMIT(5) "}\n");
    expect("t=1,#hits=0 a=1", "ok 10/10 4/5");
    expect("t=1,#hits=10", "ok 0/10");
    expect("t=1,#hits=0 a=1", "over 0/10! 4/5");
    assert_string_equal(header("Retry-After"), "60");
    expect("t=1,#hits=0 t=1,#hits=3,#refund= a=1", "ok 3/10 3/10 3/5");
    expect("t=1,#hits=99,#refund=", "ok 10/10");
    stop();
}

TEST(a_denied_descriptor_is_charged_its_own_hits_and_the_others_nothing)
{
    start("- {key: t, " LIMIT(10) "}\n- {key: a, " LIMIT(5) "}\n"
          "- {key: s, shadow_mode: true, " LIMIT(10) "}\n- {key: q, quota_mode: true, " LIMIT(10) "}\n");
    expect("t=1,#hits=12 t=2,#hits=3 a=1", "over 0/10! 10/10 5/5");
    expect("t=1,#hits=3,#refund=", "ok 1/10");
    expect("s=1,#hits=12 a=1", "ok 0/10 4/5");
    expect("q=1,#hits=8", "ok 2/10");
    expect("q=1,#hits=3 q=2,#hits=3", "ok 0/10! 7/10");
    rig.now_ns = RATION_MINUTE;
    expect("t=1,#hits=0", "ok 10/10");
    stop();
}

TEST(a_descriptor_may_bring_its_limit)
{
    start("- {key: a, shadow_mode: true, " LIMIT(5) "}\n");
    expect("a=1,#limit=1 other=1,#limit=3", "ok 0/1 2/3");
    expect("a=1,#limit=1", "over 0/1!");
    expect("a=1,#limit=9 a=1,#limit=4", "ok 1/4 1/4");
    domain = "unknown";
    expect("key=1,#limit=0", "ok 4/5");
    stop();
}

TEST(long_windows_follow_the_calendar)
{
    start("- {key: w, rate_limit: {unit: week, requests_per_unit: 1}}\n"
          "- {key: m, rate_limit: {unit: month, requests_per_unit: 1}}\n"
          "- {key: y, rate_limit: {unit: year, requests_per_unit: 1}}\n");
    rig.now_ns = 1835049600 * RATION_SECOND; /* Friday, 25 February 2028, in a leap year */
    expect("w=1 m=1 y=1", "ok 0/1 0/1 0/1");
    static const uint64_t days_left[] = {3, 5, 311};
    for (size_t i = 0; i < G_N_ELEMENTS(days_left); i++)
        assert_int_equal(verdict.response->statuses[i]->duration_until_reset->seconds,
                         days_left[i] * 86400);
    stop();
}

TEST(a_limit_may_name_an_algorithm)
{
    start("- {key: t, rate_limit: {unit: second, requests_per_unit: 1, algorithm: token_bucket,\n"
          "                        burst: 3}}\n"
          "- {key: l, rate_limit: {unit: second, requests_per_unit: 4, algorithm: leaky_bucket}}\n");
    expect("t=1,#hits=3 l=1", "ok 0/1 3/4");
    assert_int_equal(verdict.delay_us, 0);
    rig.now_ns = RATION_SECOND / 10;
    expect("l=1", "ok 2/4");
    assert_int_equal(verdict.delay_us, 150000);
    expect("t=1,#hits=0 l=1", "over 0/1! 2/4");
    assert_int_equal(verdict.delay_us, 0);
    rig.now_ns = 2 * RATION_SECOND;
    expect("t=1", "ok 1/1");
    stop();
}

TEST(a_reload_keeps_use_while_the_unit_stays)
{
    start("- {key: a, " LIMIT(5) "}\n- {key: b, " LIMIT(5) "}\n");
    expect("a=1 b=1", "ok 4/5 4/5");
    bench_configure(&rig, "- {key: b, rate_limit: {unit: hour, requests_per_unit: 5}}\n"
                          "- {key: a, value: 1, " LIMIT(50) "}\n");
    expect("a=1 b=1", "ok 48/50 4/5");
    stop();
}

TEST(off_loopback_only_the_config_takes_refunds)
{
    start("- {key: a, " LIMIT(5) "}\n");
    expect("a=1,#refund=", "ok 5/5");
    domain = "other";
    expect("key=1,#hits=5", "ok 0/5");
    expect("key=1,#hits=0", "over 0/5!");
    expect("key=1,#refund=", "refused");
    assert_int_equal(problem.status, STATUS_FORBIDDEN);
    context->settings.token = "given";
    expect("key=1,#refund= b=1", "refused");
    expect("key=1,#refund=", "ok 1/5");
    stop();
}
// clang-format on

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_level_tries_the_value_then_patterns_in_order_then_the_key),
        cmocka_unit_test(a_star_in_a_key_is_matched_with_key_and_value_joined),
        cmocka_unit_test(numbers_are_read_as_helm_prints_them),
        cmocka_unit_test(only_the_last_entry_gives_a_limit_and_nothing_is_tried_twice),
        cmocka_unit_test(values_count_apart_unless_they_share_a_threshold),
        cmocka_unit_test(a_denied_request_charges_nothing),
        cmocka_unit_test(a_limit_replaces_those_that_it_names),
        cmocka_unit_test(a_shadow_counts_but_never_denies),
        cmocka_unit_test(quotas_deny_only_when_all_are_over),
        cmocka_unit_test(no_hits_ask_whether_anything_is_left),
        cmocka_unit_test(a_denied_descriptor_is_charged_its_own_hits_and_the_others_nothing),
        cmocka_unit_test(a_descriptor_may_bring_its_limit),
        cmocka_unit_test(long_windows_follow_the_calendar),
        cmocka_unit_test(a_limit_may_name_an_algorithm),
        cmocka_unit_test(a_reload_keeps_use_while_the_unit_stays),
        cmocka_unit_test(off_loopback_only_the_config_takes_refunds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
