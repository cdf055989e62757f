#include "rig.h"

#include <sys/socket.h>
#include <unistd.h>

#define CHECK POST("/v1/check?key=a")

TEST(the_requests_of_one_read_go_to_the_engine_together)
{
    rig_send(CHECK GET("/healthz") CHECK CHECK CHECK);
    assert_replies(5, "r=2", "\"ok\"", "r=1", "r=0", "429");
    assert_int_equal(rig.submit_count, 1);
}

TEST(replies_wait_for_the_store_and_keep_their_order)
{
    rig.pace = STORE_LATER;
    rig_send(CHECK GET("/nothing") CHECK);
    rig_send(GET("/healthz"));
    rig_send(CHECK);
    rig_advance(http_protocol.idle_timeout_ms);
    assert_string_equal(rig_received(), "");

    rig_complete();
    assert_replies(4, "r=2", "404", "r=1", "\"ok\"");
    rig_complete();
    assert_replies(1, "r=0");
}

TEST(a_request_may_straddle_a_wait)
{
    rig.pace = STORE_LATER;
    rig_send(CHECK "POST /v1/check?ke");
    rig_send("y=a HTTP/1.0\r\n\r\n");
    rig_complete();
    rig_complete();
    assert_replies(2, "r=2", "Connection: close", "r=1");
}

TEST(the_store_may_be_done_before_the_submit_returns)
{
    rig.pace = STORE_BEFORE_RETURN;
    rig_send(CHECK);
    rig_send(CHECK);
    assert_replies(2, "r=2", "r=1");
}

TEST(a_half_closed_client_gets_its_late_reply)
{
    rig.pace = STORE_LATER;
    rig_send(CHECK);
    shutdown(rig.client, SHUT_WR);
    rig_turn();
    rig_complete();
    assert_replies(1, "r=2");
    assert_false(rig_is_open());
}

TEST(a_client_may_be_gone_when_the_store_answers)
{
    rig.pace = STORE_LATER;
    rig_send(CHECK);
    close(rig.client);
    rig.client = -1;
    rig_turn();
    rig_complete();
    assert_false(rig_is_open());
}

TEST(a_drain_waits_for_the_store)
{
    rig.pace = STORE_LATER;
    rig_send(CHECK);
    net_loop_drain(rig.loop);
    rig_turn();
    rig_complete();
    assert_replies(1, "Connection: close", "r=2");
    rig_advance(NET_QUIET_MS);
    assert_false(rig_is_open());
}

TEST(the_loop_outlasts_a_closed_connection_until_the_store_answers)
{
    rig.pace = STORE_LATER;
    rig_send(CHECK);
    net_loop_drain(rig.loop);
    rig_advance(NET_DRAIN_WAITING_TIMEOUT_MS - 1);
    assert_int_equal(atomic_load(&rig.loop->load), 1);
    rig_advance(1);
    assert_false(rig_is_open());
    assert_true(uv_loop_alive(&rig.loop->uv));
    rig_complete();
    assert_false(uv_loop_alive(&rig.loop->uv));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(the_requests_of_one_read_go_to_the_engine_together),
        RIG_TEST(replies_wait_for_the_store_and_keep_their_order),
        RIG_TEST(a_request_may_straddle_a_wait),
        RIG_TEST(the_store_may_be_done_before_the_submit_returns),
        RIG_TEST(a_half_closed_client_gets_its_late_reply),
        RIG_TEST(a_client_may_be_gone_when_the_store_answers),
        RIG_TEST(a_drain_waits_for_the_store),
        RIG_TEST(the_loop_outlasts_a_closed_connection_until_the_store_answers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
