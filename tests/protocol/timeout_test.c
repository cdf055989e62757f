#include "rig.h"

#include <unistd.h>

#define HALF_A_REQUEST "POST /v1/check HTTP/1.1\r\nHo"

static void assert_closes_after(uint64_t time_ms)
{
    rig_advance(time_ms - 1);
    assert_true(rig_is_open());
    rig_advance(1);
    assert_false(rig_is_open());
}

TEST(an_idle_connection_closes_without_a_word)
{
    rig_advance(http_protocol.idle_timeout_ms - 1);
    rig_send(GET("/healthz"));
    assert_replies(1, "200 OK");
    assert_closes_after(http_protocol.idle_timeout_ms);
    assert_string_equal(rig_received(), "");
}

TEST(empty_lines_do_not_keep_a_connection_open)
{
    rig_advance(1000);
    rig_send("\r\n");
    assert_closes_after(http_protocol.idle_timeout_ms - 1000);
}

TEST(a_trickled_request_gets_408_counted_from_its_first_byte)
{
    rig_advance(60000);
    rig_send(HALF_A_REQUEST);
    rig_advance(http_protocol.request_timeout_ms - 1);
    rig_send("s");
    assert_string_equal(rig_received(), "");
    rig_advance(1);
    assert_replies(1, "408 Request Timeout", "Connection: close", "within 10 seconds");

    rig_send("t: localhost\r\n\r\n");
    assert_closes_after(NET_LINGER_TIMEOUT_MS);
    assert_int_equal(rig.submit_count, 0);
}

TEST(each_request_of_a_stream_gets_the_full_time)
{
    rig_send(HALF_A_REQUEST);
    for (int i = 0; i < 3; i++) {
        rig_advance(http_protocol.request_timeout_ms - 1);
        rig_send("st: localhost\r\n\r\n" HALF_A_REQUEST);
        assert_replies(1, "200 OK");
    }
}

TEST(a_client_that_does_not_read_is_held_back_and_then_closed)
{
    static const char request[] = GET("/v1/openapi.json");
    int sent = 0;
    for (; write(rig.client, request, strlen(request)) > 0; sent++) {
        assert_in_range(sent, 0, 100000);
        rig_turn();
    }
    assert_closes_after(NET_WRITE_TIMEOUT_MS);
}

TEST(a_drain_serves_a_request_that_has_not_been_read_yet)
{
    assert_true(write(rig.client, GET("/v1/peek"), strlen(GET("/healthz"))) > 0);
    net_loop_drain(rig.loop);
    rig_turn();
    assert_replies(1, "200 OK", "Connection: close");
    assert_closes_after(NET_QUIET_MS);
}

TEST(a_drain_waits_for_the_next_request_of_a_busy_client)
{
    rig_send(GET("/v1/peek"));
    net_loop_drain(rig.loop);
    rig_advance(NET_QUIET_MS - 1);
    rig_send(GET("/v1/peek"));
    assert_replies(2, "200 OK", "200 OK", "Connection: close");
}

TEST(a_drain_closes_a_quiet_connection_at_once)
{
    rig_send(GET("/v1/peek"));
    rig_advance(NET_QUIET_MS);
    net_loop_drain(rig.loop);
    rig_turn();
    assert_false(rig_is_open());
}

TEST(a_drain_waits_only_so_long)
{
    rig_send(HALF_A_REQUEST);
    net_loop_drain(rig.loop);
    assert_closes_after(NET_DRAIN_TIMEOUT_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(an_idle_connection_closes_without_a_word),
        RIG_TEST(empty_lines_do_not_keep_a_connection_open),
        RIG_TEST(a_trickled_request_gets_408_counted_from_its_first_byte),
        RIG_TEST(each_request_of_a_stream_gets_the_full_time),
        RIG_TEST(a_client_that_does_not_read_is_held_back_and_then_closed),
        RIG_TEST(a_drain_serves_a_request_that_has_not_been_read_yet),
        RIG_TEST(a_drain_waits_for_the_next_request_of_a_busy_client),
        RIG_TEST(a_drain_closes_a_quiet_connection_at_once),
        RIG_TEST(a_drain_waits_only_so_long),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
