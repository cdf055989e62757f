#include "server/http/http.h"
#include "server/net/listener.h"
#include "support/test.h"

#include <netdb.h>
#include <unistd.h>

#define LOOPS 3
#define CLIENTS (2 * LOOPS)

static bool is_loopback(const char *numeric_host)
{
    struct addrinfo *found;
    assert_int_equal(
        getaddrinfo(numeric_host, NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &found), 0);
    bool outcome = net_is_loopback(found->ai_addr);
    freeaddrinfo(found);
    return outcome;
}

TEST(only_loopback_addresses_count_as_loopback)
{
    for (const char **host =
             (const char *[]){"127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1", NULL};
         *host; host++)
        assert_true(is_loopback(*host));
    for (const char **host = (const char *[]){"0.0.0.0", "::", "192.0.2.127", "2001:db8::7f00:1",
                                              "::ffff:192.0.2.1", NULL};
         *host; host++)
        assert_false(is_loopback(*host));
}

static int connect_to(const net_socket *listening)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    assert_int_equal(getsockname(listening->fd, (struct sockaddr *)&address, &size), 0);
    int client = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(client, (struct sockaddr *)&address, size), 0);
    return client;
}

/* Turns every loop until each has that many connections. */
static void await_connections(const net_service *services, guint count)
{
    gint64 deadline_us = g_get_monotonic_time() + 20 * G_TIME_SPAN_SECOND;
    for (int settled = 0; settled < LOOPS;) {
        assert_true(g_get_monotonic_time() < deadline_us);
        settled = 0;
        for (int i = 0; i < LOOPS; i++) {
            uv_run(&services[i].loop->uv, UV_RUN_NOWAIT);
            settled += services[i].loop->connections.length == count;
        }
    }
}

TEST(connections_are_spread_evenly)
{
    net_service services[LOOPS];
    for (int i = 0; i < LOOPS; i++) {
        int error;
        /* No request is sent, so the sessions need no engine. */
        services[i] = (net_service){net_loop_new(&error), &http_protocol,
                                    .context = http_context_new(&(http_settings){0}, NULL)};
        assert_int_equal(error, 0);
    }
    char *error = NULL;
    net_socket *listening = net_socket_listen("127.0.0.1:0", &error);
    assert_null(error);
    net_listener *listener = net_listener_new(
        &(net_listener_options){listening, services, LOOPS, (size_t)CLIENTS, print_error});

    int clients[CLIENTS];
    for (int i = 0; i < CLIENTS; i++)
        clients[i] = connect_to(listening);
    await_connections(services, CLIENTS / LOOPS);

    net_listener_close(listener);
    for (int i = 0; i < CLIENTS; i++)
        close(clients[i]);
    await_connections(services, 0);
    for (int i = 0; i < LOOPS; i++) {
        net_loop_free(services[i].loop);
        http_context_free(services[i].context);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_loopback_addresses_count_as_loopback),
        cmocka_unit_test(connections_are_spread_evenly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
