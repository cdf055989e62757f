/* What a test over loopback sockets cannot see. */
#include "rig.h"
#include "server/http/session.h"

static void send_json(const char *path, const char *json)
{
    g_autofree char *request =
        g_strdup_printf("POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %zu\r\n\r\n%s",
                        path, strlen(json), json);
    rig_send(request);
}

TEST(a_report_reaches_the_engine_in_microseconds)
{
    rig_send(POST("/v1/report?latency=0.29&ok=false"));
    assert_int_equal(rig.last_request.latency_us, 290000);
    assert_true(rig.last_request.failed);

    send_json("/v1/report", "{\"latency\": 1.000001, \"ok\": true}");
    assert_int_equal(rig.last_request.latency_us, 1000001);
    assert_false(rig.last_request.failed);
}

TEST(off_loopback_the_only_operations_are_check_and_peek)
{
    rig_send(POST("/v1/check?key=a") GET("/v1/peek?key=a") GET("/v1/limits") GET("/healthz"));
    assert_replies(4, "r=2", "r=2", "403", "--token", "\"ok\"");

    for (ration_op op = RATION_CHARGE; ration_op_name(op); op++) {
        g_autofree char *path = g_strconcat("/v1/", ration_op_name(op), NULL);
        g_autofree char *batch = g_strdup_printf("[{}, {\"op\": \"%s\"}]", ration_op_name(op));
        send_json(path, "{}");
        send_json("/v1/batch", batch);
        assert_replies(2, "403", "only on a loopback", "403", "item 2 of 2");
    }
    assert_int_equal(rig.submit_count, 1);

    send_json("/v1/batch", "[{}, {\"op\": \"peek\"}]");
    assert_replies(1, "200 OK");
}

TEST(off_loopback_any_host_will_do_but_no_other_origin)
{
    rig_send("GET /healthz HTTP/1.1\r\nHost: ration.example\r\n\r\n"
             "GET /healthz HTTP/1.1\r\nHost: ration.example\r\nOrigin: http://a.example\r\n\r\n");
    assert_replies(2, "200 OK", "403", "cross-site");
}

TEST(a_stalled_byte_does_not_keep_the_buffers_of_a_large_request)
{
    g_autofree char *bytes = g_strdup_printf(
        "POST /nothing HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000\r\n\r\n%1000000sP",
        "");
    http_session *session = http_protocol.open(rig.service.context, (net_link){0});
    g_autoptr(GString) reply = g_string_new(NULL);
    assert_int_equal(http_protocol.receive(session, bytes, strlen(bytes), reply), strlen(bytes));
    assert_true(g_str_has_prefix(reply->str, "HTTP/1.1 404"));
    assert_in_range(http_message_memory(session->message), 1, NET_SMALL_REQUEST_SIZE);
    http_protocol.close(session);
}

#define OFF_LOOPBACK(name) cmocka_unit_test_setup_teardown(name, rig_start_off_loopback, rig_stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_report_reaches_the_engine_in_microseconds),
        RIG_TEST(a_stalled_byte_does_not_keep_the_buffers_of_a_large_request),
        OFF_LOOPBACK(off_loopback_the_only_operations_are_check_and_peek),
        OFF_LOOPBACK(off_loopback_any_host_will_do_but_no_other_origin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
