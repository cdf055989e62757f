/* Proxy auth at the limits that a test over sockets cannot reach. */
#include "engine/decision.h"
#include "rig.h"
#include "server/request/hold_budget.h"
#include "support/allocations.h"

#include <arpa/inet.h>
#include <malloc.h>

#define AUTH(path)                                                                                 \
    "GET " path " HTTP/1.1\r\nHost: localhost\r\nX-Forwarded-For: 2001:db8::1, 127.0.0.1\r\n"      \
    "X-Forwarded-Uri: /a/../b?page=%31\r\nCookie: id=ann\r\nKey: k\r\n\r\n"

static void use_policy(const char *yaml)
{
    ration_policy *policy;
    assert_int_equal(ration_policy_parse(yaml, strlen(yaml), NULL, &policy, NULL), RATION_OK);
    assert_int_equal(ration_engine_reload(rig.engine, policy, NULL), RATION_OK);
    ration_policy_free(policy);
}

TEST(a_reply_that_cannot_be_held_is_503)
{
    use_policy("rules: [{name: a, algorithm: leaky_bucket, limit: 9/day}]");
    g_autoptr(GPtrArray) held = g_ptr_array_new_with_free_func((GDestroyNotify)round_end);
    while (held->len < DECIDER_MAX_HELD) {
        g_ptr_array_add(held, round_begin(rig.decider));
        assert_true(round_hold(g_ptr_array_index(held, held->len - 1), G_TIME_SPAN_HOUR));
    }
    rig_send(AUTH("/v1/auth") AUTH("/v1/auth") AUTH("/v1/auth/nginx"));
    assert_replies(3, "200 OK", "503", "Retry-After: 1", "are waiting", "403",
                   "Ration-Reason: capacity");

    g_ptr_array_set_size(held, 0);
    rig_send(AUTH("/v1/auth"));
    assert_string_equal(rig_received(), "");
    net_connection_close(g_queue_peek_head(&rig.loop->connections));
}

TEST(an_answer_from_a_remote_store_is_held_too)
{
    use_policy("rules: [{name: a, algorithm: leaky_bucket, limit: 9/day}]");
    rig.pace = STORE_LATER;
    rig_send(AUTH("/v1/auth") AUTH("/v1/auth"));
    assert_string_equal(rig_received(), "");
    rig_complete();
    assert_replies(1, "200 OK");
    net_connection_close(g_queue_peek_head(&rig.loop->connections));
}

static GString *ask_from(const char *ipv6)
{
    static const char request[] = AUTH("/v1/auth");
    struct sockaddr_in6 peer = {.sin6_family = AF_INET6};
    assert_int_equal(inet_pton(AF_INET6, ipv6, &peer.sin6_addr), 1);
    void *session =
        http_protocol.open(rig.service.context, (net_link){.peer = (struct sockaddr *)&peer});
    GString *reply = g_string_new(NULL);
    http_protocol.receive(session, request, strlen(request), reply);
    http_protocol.close(session);
    return reply;
}

TEST(under_one_limit_a_distant_proxy_is_told_a_policy_that_works)
{
    static const char *const proxies[] = {"::ffff:192.0.2.7", "2001:db8::"};
    for (size_t i = 0; i < G_N_ELEMENTS(proxies); i++) {
        ration_policy *policy;
        assert_int_equal(ration_policy_from_limit("100 per 5m", &policy, NULL), RATION_OK);
        assert_int_equal(ration_engine_reload(rig.engine, policy, NULL), RATION_OK);
        ration_policy_free(policy);
        g_autoptr(GString) refusal = ask_from(proxies[i]);
        assert_true(g_str_has_prefix(refusal->str, "HTTP/1.1 403"));
        const char *advice = strstr(refusal->str, "{trusted_proxies");
        assert_non_null(advice);

        g_autofree char *yaml = g_strndup(advice, strcspn(advice, "\""));
        use_policy(yaml);
        g_autoptr(GString) reply = ask_from(proxies[i]);
        assert_true(g_str_has_prefix(reply->str, "HTTP/1.1 200"));
        assert_non_null(strstr(reply->str, "\"default\";q=100;w=300"));
    }
}

#define PACED "rules: [{name: a, algorithm: leaky_bucket, limit: 9/day, burst: 9999}]"

static void *open_session(void)
{
    static struct sockaddr_in6 peer = {.sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    return http_protocol.open(rig.service.context, (net_link){.peer = (struct sockaddr *)&peer});
}

/* A session that holds a reply to `request`, or NULL if all were answered. */
static void *try_hold(const char *request, GString *out)
{
    void *session = open_session();
    assert_int_equal(http_protocol.receive(session, request, strlen(request), out),
                     strlen(request));
    if (http_protocol.state(session) != NET_WAITING)
        g_clear_pointer(&session, http_protocol.close);
    return session;
}

TEST(a_held_pipeline_counts_with_its_decisions)
{
    use_policy(PACED);
    g_autoptr(GString) pipeline = g_string_new(NULL);
    for (int i = 0; i < 100; i++)
        g_string_append(pipeline, POST("/v1/peek"));
    g_string_append(pipeline, AUTH("/v1/auth") AUTH("/v1/auth"));
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GPtrArray) held = g_ptr_array_new_with_free_func(http_protocol.close);
    for (void *session; (session = try_hold(pipeline->str, g_string_truncate(out, 0)));) {
        g_ptr_array_add(held, session);
        assert_in_range(held->len * sizeof(rn_decision) * 100, 1, HOLD_BUDGET);
    }
    assert_non_null(strstr(out->str, "are waiting"));
}

#ifdef COUNTS_ALLOCATIONS
TEST(answering_allocates_nothing_once_warm)
{
    use_policy("attributes: {key: {header: Key}, page: {query: page}, id: {cookie: id}}\n"
               "rules: [{name: a, key: [ip, path, key, page, id], limit: 1/day}]");
    for (int round = 0; round < 6; round++) {
        allocations = 0;
        rig_send(POST("/v1/reset?rules=a&ip=2001:db8::1&path=/b&key=k&page=1&id=ann")
                     AUTH("/v1/auth") AUTH("/v1/auth") AUTH("/v1/auth/nginx"));
        long counted = allocations;
        assert_replies(4, "200 OK", "200 OK", "429", "403");
        if (round == 0 || round > 2) /* pooled decisions take turns, and each must grow */
            assert_int_equal(counted > 0, round == 0);
    }
}

static void append_post(GString *out, const char *target, const char *body)
{
    g_string_append_printf(out,
                           "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %zu\r\n\r\n%s",
                           target, strlen(body), body);
}

#define ITEM "{\"attributes\": {\"key\": \"\\u00e9\", \"n\": 1, \"x\": null}, \"rules\": [\"a\"]}"

TEST(json_allocates_nothing_once_warm)
{
    use_policy("rules: [{name: a, key: key, limit: 1/day}]");
    g_autoptr(GString) requests = g_string_new(NULL);
    append_post(requests, "/v1/reset", ITEM);
    append_post(requests, "/v1/batch?separate=true", "[" ITEM "," ITEM "]");
    append_post(requests, "/v1/check", ITEM);
    for (int round = 0; round < 6; round++) {
        allocations = 0;
        rig_send(requests->str);
        long counted = allocations;
        assert_replies(3, "200 OK", "200 OK", "429");
        if (round == 0 || round > 2)
            assert_int_equal(counted > 0, round == 0);
    }
}

static size_t heap_size(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void pass_large_round(size_t request_count, ration_text value)
{
    decision_round *round = round_begin(rig.decider);
    for (size_t i = 0; i < request_count; i++) {
        request_list_add(&round->requests, RATION_PEEK);
        request_list_add_attribute(&round->requests, ration_text_of("bulk"), value);
    }
    round_submit(round, (net_link){0});
    round_end(round);
}

TEST(held_replies_leave_the_room_of_large_rounds_to_the_next)
{
    enum {
        HELD_COUNT = 100
    };
    use_policy(PACED);
    g_autofree char *value = g_strnfill(2500, 'x');
    g_autoptr(GString) out = g_string_new(NULL);
    assert_null(try_hold(AUTH("/v1/auth"), out));
    pass_large_round(200, ration_text_of(value));
    size_t size_before = heap_size();
    for (int wave = 0; wave < 3; wave++) {
        g_autoptr(GPtrArray) held = g_ptr_array_new_with_free_func(http_protocol.close);
        while (held->len < HELD_COUNT) {
            g_ptr_array_add(held, try_hold(AUTH("/v1/auth"), out));
            assert_non_null(held->pdata[held->len - 1]);
            allocations = 0;
            pass_large_round(200, ration_text_of(value));
            if (wave == 2)
                assert_int_equal(allocations, 0);
        }
        assert_in_range(heap_size(), 0, size_before + HELD_COUNT * (size_t)8192);
    }
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_reply_that_cannot_be_held_is_503),
        RIG_TEST(an_answer_from_a_remote_store_is_held_too),
        RIG_TEST(under_one_limit_a_distant_proxy_is_told_a_policy_that_works),
        RIG_TEST(a_held_pipeline_counts_with_its_decisions),
#ifdef COUNTS_ALLOCATIONS
        RIG_TEST(held_replies_leave_the_room_of_large_rounds_to_the_next),
        RIG_TEST(answering_allocates_nothing_once_warm),
        RIG_TEST(json_allocates_nothing_once_warm),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
