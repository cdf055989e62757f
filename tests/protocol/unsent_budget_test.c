/* The cap on what one loop stores for clients that do not read. */
#include "rig.h"

#include <unistd.h>

#define REPLY_UNIT ((size_t)NET_UNSENT_BUDGET / 16)

/* The protocol: each byte asks for that many units of reply. */
static size_t receive(void *session G_GNUC_UNUSED, const char *data, size_t size, GString *out)
{
    if (!size)
        return 0;
    g_string_set_size(out, (size_t)data[0] * REPLY_UNIT);
    memset(out->str, 'x', out->len);
    return 1;
}

static void *open_session(void *context, net_link link G_GNUC_UNUSED)
{
    return context;
}

static net_state state(const void *session G_GNUC_UNUSED)
{
    return NET_IDLE;
}

static net_protocol protocol = {.open = open_session,
                                .receive = receive,
                                .state = state,
                                .close = g_free,
                                .idle_timeout_ms = UINT64_MAX};

static int ask_for(char units)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    net_connection_open(&(net_service){rig.loop, &protocol, .context = NULL}, ends[1], true,
                        rig.loop);
    assert_int_equal(write(ends[0], &units, 1), 1);
    rig_turn();
    return ends[0];
}

/* Reads until nothing more comes, hangs up, and returns how many whole units came. */
static size_t take_units(int fd)
{
    static char bytes[1024 * 1024];
    size_t total = 0;
    for (ssize_t size; (size = read(fd, bytes, sizeof bytes)) > 0; rig_turn())
        total += (size_t)size;
    close(fd);
    rig_turn();
    return total / REPLY_UNIT;
}

TEST(the_client_that_is_behind_for_longest_gives_way)
{
    int oldest = ask_for(5);
    int caught_up = ask_for(5);
    int next = ask_for(5);
    assert_int_equal(take_units(caught_up), 5);
    int later = ask_for(5);
    assert_int_equal(rig.loop->unsent.shares.length, 3);

    int newest = ask_for(5);
    assert_int_equal(take_units(oldest), 0);
    assert_int_equal(take_units(next) + take_units(later) + take_units(newest), 15);
    assert_int_equal(rig.loop->unsent.size, 0);
    assert_true(rig_is_open());
}

TEST(a_reply_above_the_budget_is_delivered)
{
    assert_int_equal(take_units(ask_for(17)), 17);
}

TEST(what_a_session_holds_counts_too)
{
    protocol.session_size = 8 * REPLY_UNIT;
    int oldest = ask_for(1);
    int newest = ask_for(1);
    assert_int_equal(take_units(oldest), 0);
    assert_int_equal(take_units(newest), 1);
    protocol.session_size = 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(the_client_that_is_behind_for_longest_gives_way),
        RIG_TEST(a_reply_above_the_budget_is_delivered),
        RIG_TEST(what_a_session_holds_counts_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
