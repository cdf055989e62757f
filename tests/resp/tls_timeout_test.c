/* The timeouts of a TLS connection, on a virtual clock. */
#include "protocol/rig.h"
#include "server/net/secure.h"

#include <unistd.h>

static rn_tls_context *tls;
static net_service secure;

/* Puts a connection with TLS in place of the rig's plain one. */
static int start(void **state)
{
    rig_start(state);
    close(rig.client);
    rig_turn();
    char *error;
    tls = rn_tls_server_new(NULL, NULL, NULL, &error);
    secure = rig.service;
    net_service_secure(&secure, tls);
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    rig.client = ends[0];
    net_connection_open(&secure, ends[1], true, rig.loop);
    return 0;
}

static int stop(void **state)
{
    rig_stop(state);
    net_service_unsecure(&secure);
    rn_tls_context_free(tls);
    return 0;
}

TEST(a_trickled_handshake_is_cut_off_counted_from_its_first_byte)
{
    rig_advance(60000);
    rig_send("\x16\x03\x01");
    rig_advance(http_protocol.request_timeout_ms - 1);
    rig_send("\x01\x01");
    char byte;
    assert_int_equal(read(rig.client, &byte, 1), -1);
    rig_advance(1);
    assert_int_equal(read(rig.client, &byte, 1), 0);
    rig_advance(NET_LINGER_TIMEOUT_MS);
    assert_false(rig_is_open());
}

TEST(a_handshake_that_never_begins_is_idle)
{
    rig_advance(http_protocol.idle_timeout_ms - 1);
    assert_true(rig_is_open());
    rig_advance(1);
    assert_false(rig_is_open());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_trickled_handshake_is_cut_off_counted_from_its_first_byte,
                                        start, stop),
        cmocka_unit_test_setup_teardown(a_handshake_that_never_begins_is_idle, start, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
