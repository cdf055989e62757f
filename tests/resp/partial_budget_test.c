/* The cap on what one loop stores of unfinished requests. The clock is virtual, so none times out.
 */
#include "protocol/rig.h"

#include <errno.h>
#include <unistd.h>

#define REQUEST_SIZE ((size_t)1024 * 1024)
#define FITTING_COUNT ((size_t)NET_PARTIAL_BUDGET / REQUEST_SIZE)

static int senders[FITTING_COUNT];

static void send_all(int fd, const char *data, size_t size)
{
    for (int turns = 0; size; turns++) {
        assert_in_range(turns, 0, 10000);
        ssize_t sent = write(fd, data, size);
        assert_true(sent > 0 || errno == EAGAIN);
        data += MAX(sent, 0);
        size -= (size_t)MAX(sent, 0);
        rig_turn();
    }
}

/* Sends REQUEST_SIZE bytes of a request that lacks one more. */
static void begin_request(int fd)
{
    static const char format[] =
        "POST /v1/peek HTTP/1.1\r\nHost: localhost\r\nContent-Length: %07zu\r\n\r\n";
    static char request[REQUEST_SIZE];
    size_t head_size = (size_t)snprintf(NULL, 0, format, REQUEST_SIZE);
    memset(request, ' ', sizeof request);
    snprintf(request, sizeof request, format, REQUEST_SIZE + 1 - head_size);
    request[head_size] = '{';
    send_all(fd, request, sizeof request);
}

static void assert_is_answered(int fd)
{
    send_all(fd, "}", 1);
    char reply[4096] = "";
    assert_true(read(fd, reply, sizeof reply - 1) > 0);
    assert_true(g_str_has_prefix(reply, "HTTP/1.1 200 OK"));
}

static int start_with_full_budget(void **state)
{
    rig_start(state);
    rig_send("GET /healthz HTTP/1.1\r\nHost: localhost\r\n");
    for (size_t i = 0; i < FITTING_COUNT; i++) {
        int ends[2];
        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
        net_connection_open(&rig.service, ends[1], true, rig.loop);
        senders[i] = ends[0];
        begin_request(senders[i]);
    }
    assert_int_equal(rig.loop->connections.length, 1 + FITTING_COUNT);
    return 0;
}

static int stop(void **state)
{
    for (size_t i = 0; i < FITTING_COUNT; i++)
        close(senders[i]);
    rig_turn();
    assert_int_equal(rig.loop->partial.size, 0);
    return rig_stop(state);
}

TEST(the_oldest_large_request_gives_way_and_a_small_one_does_not)
{
    assert_is_answered(senders[1]);
    begin_request(senders[1]);
    rig_send("\r\n");
    assert_replies(1, "200 OK");
    assert_int_equal(rig.loop->connections.length, 1 + FITTING_COUNT);

    begin_request(rig.client);
    char byte;
    assert_int_equal(read(senders[0], &byte, 1), 0);
    assert_int_equal(rig.loop->connections.length, FITTING_COUNT);
    assert_is_answered(senders[2]);
    assert_is_answered(rig.client);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_oldest_large_request_gives_way_and_a_small_one_does_not,
                                        start_with_full_budget, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
