/* The promises of redis/client.h that do not show over HTTP, against a real redis-server. */
#include "store/redis/client/client.h"
#include "store/redis/client/handshake.h"
#include "support/test.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <sys/wait.h>

enum {
    COUNT,
    LATENESS,
    REPEAT,
    SLOW
};

enum {
    PATIENCE_MS = 20000,
    SHORT_MS = 50
};

static const char *const scripts[] = {
    [COUNT] = "return redis.call('INCR', 'count')",
    [LATENESS] = "local t = redis.call('TIME') return t[1] * 1000000 + t[2] - ARGV[1]",
    [REPEAT] = "return ARGV[2]",
    /* From Redis 7.2, TIME stands still during a script. The time spent in INFO does not. */
    [SLOW] = ("local t = redis.call('TIME') "
              "if t[1] * 1e6 + t[2] > tonumber(ARGV[1]) then return 'late' end "
              "local function spent() return tonumber("
              "redis.call('INFO', 'all'):match('cmdstat_info:calls=%d+,usec=(%d+)') or 0) end "
              "local start = spent() while spent() < start + 10000 do end "
              "return redis.call('INCR', 'count')"),
    NULL};

static struct {
    char *folder, *path;
    GPid server;
    redisContext *admin;
    uv_loop_t loop;
    rn_redis *redis;
    unsigned settled_count;
} rig;

typedef struct probe {
    rn_redis_call call; /* first, as the client hands back this pointer */
    const char *text;
    unsigned write_count, done_count;
    bool failed, echoed;
    int64_t integer;
} probe;

#define RUN_UNTIL(condition)                                                                       \
    for (int64_t end_us = g_get_monotonic_time() + PATIENCE_MS * 1000; !(condition);               \
         uv_run(&rig.loop, UV_RUN_ONCE))                                                           \
    assert_true(g_get_monotonic_time() < end_us)

static size_t write_probe(rn_redis_call *call, int64_t now_us G_GNUC_UNUSED, int64_t deadline_us,
                          GString *out)
{
    probe *sent = (probe *)call;
    sent->write_count++;
    g_string_append_printf(out, "$1\r\n0\r\n$16\r\n%" G_GINT64_FORMAT "\r\n$%zu\r\n%s\r\n",
                           deadline_us, strlen(sent->text), sent->text);
    return 3;
}

static void finish_probe(rn_redis_call *call, const rn_redis_reply *reply)
{
    probe *sent = (probe *)call;
    sent->done_count++;
    sent->failed = reply->failure != NULL;
    sent->integer = reply->integer;
    sent->echoed = !sent->failed && reply->text.size == strlen(sent->text) &&
                   memcmp(reply->text.data, sent->text, reply->text.size) == 0;
}

static void send_text(probe *sent, unsigned script, uint64_t wait_ms, const char *text)
{
    *sent = (probe){.call = {.script = script,
                             .patience_ns = wait_ms * 1000000,
                             .work_us = script == REPEAT ? 6000 : 100,
                             .is_followed = script == SLOW,
                             .write = write_probe,
                             .done = finish_probe},
                    .text = text};
    rn_redis_run(rig.redis, &sent->call);
    assert_int_equal(sent->done_count, 0);
}

static void send_count(probe *sent, uint64_t wait_ms)
{
    send_text(sent, COUNT, wait_ms, "");
}

static void ignore_line(void *context G_GNUC_UNUSED, bool is_warning G_GNUC_UNUSED,
                        const char *line G_GNUC_UNUSED)
{
}

static void count_settled(void *context G_GNUC_UNUSED)
{
    rig.settled_count++;
}

static void open_client(int64_t timeout_ms)
{
    g_autofree char *url = g_strconcat("unix://", rig.path, NULL);
    rn_redis_options options = {.url = url,
                                .scripts = scripts,
                                .timeout_us = timeout_ms * 1000,
                                .late_reply = "late",
                                .log = ignore_line,
                                .settled = count_settled};
    char *error = NULL;
    rig.redis = rn_redis_new(&rig.loop, &options, &error);
    assert_non_null(rig.redis);
}

static void connect_client(int64_t timeout_ms)
{
    open_client(timeout_ms);
    RUN_UNTIL(rn_redis_is_up(rig.redis));
}

static void command(const char *text)
{
    redisReply *reply = redisCommand(rig.admin, text);
    assert_true(reply && reply->type != REDIS_REPLY_ERROR);
    freeReplyObject(reply);
}

static void pause_server(void)
{
    kill(rig.server, SIGSTOP);
    waitpid(rig.server, NULL, WUNTRACED);
}

static int start_server(void **state G_GNUC_UNUSED)
{
    rig = (typeof(rig)){.folder = g_dir_make_tmp(NULL, NULL)};
    rig.path = g_build_filename(rig.folder, "redis.sock", NULL);
    char *words[] = {"redis-server", "--port", "0", "--unixsocket", rig.path, "--save", "", NULL};
    assert_true(
        g_spawn_async(rig.folder, words, NULL,
                      G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL,
                      NULL, NULL, &rig.server, NULL));
    for (int waited_ms = 0; (rig.admin = redisConnectUnix(rig.path))->err; waited_ms++) {
        assert_true(waited_ms < PATIENCE_MS);
        redisFree(rig.admin);
        g_usleep(1000);
    }
    return uv_loop_init(&rig.loop);
}

static int stop_server(void **state G_GNUC_UNUSED)
{
    kill(rig.server, SIGKILL);
    waitpid(rig.server, NULL, 0);
    redisFree(rig.admin);
    g_unlink(rig.path);
    g_rmdir(rig.folder);
    g_free(rig.path);
    g_free(rig.folder);
    if (rig.redis)
        rn_redis_close(rig.redis);
    uv_run(&rig.loop, UV_RUN_DEFAULT);
    return uv_loop_close(&rig.loop);
}

TEST(calls_keep_their_order_from_the_start_and_across_a_script_flush)
{
    open_client(PATIENCE_MS);
    static probe probes[2000];
    size_t write_count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(probes); i++) {
        if (i % 500 == 499) {
            RUN_UNTIL(probes[i - 100].done_count);
            command("SCRIPT FLUSH");
        }
        send_count(&probes[i], PATIENCE_MS);
        if (i % 3 == 0)
            uv_run(&rig.loop, UV_RUN_NOWAIT);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(probes); i++) {
        RUN_UNTIL(probes[i].done_count);
        assert_int_equal(probes[i].integer, i + 1);
        write_count += probes[i].write_count;
    }
    assert_true(write_count > G_N_ELEMENTS(probes));
    assert_int_equal(rig.settled_count, 1);
    assert_false(rn_redis_is_sharded(rig.redis));
}

TEST(a_late_reply_goes_to_no_other_call)
{
    connect_client(PATIENCE_MS);
    pause_server();
    probe patient;
    probe hasty;
    probe next;
    send_count(&patient, PATIENCE_MS);
    send_count(&hasty, SHORT_MS);
    RUN_UNTIL(hasty.done_count);
    assert_true(hasty.failed);
    assert_int_equal(patient.done_count, 0);
    send_count(&next, PATIENCE_MS);
    kill(rig.server, SIGCONT);
    RUN_UNTIL(next.done_count);
    assert_int_equal(patient.integer, 1);
    assert_int_equal(next.integer, 2 + hasty.write_count);
    assert_int_equal(hasty.done_count, 1);
}

TEST(a_silent_server_fails_calls_at_once_until_it_speaks)
{
    connect_client(SHORT_MS);
    pause_server();
    probe first;
    probe second;
    send_count(&first, SHORT_MS);
    RUN_UNTIL(first.done_count && !rn_redis_is_up(rig.redis));
    send_count(&second, PATIENCE_MS);
    uv_run(&rig.loop, UV_RUN_NOWAIT);
    assert_true(second.failed);
    assert_int_equal(second.write_count, 0);
    kill(rig.server, SIGCONT);
    RUN_UNTIL(rn_redis_is_up(rig.redis));
}

static void await_count(void)
{
    int64_t end_us = g_get_monotonic_time() + PATIENCE_MS * 1000;
    for (bool has_run = false; !has_run;) {
        assert_true(g_get_monotonic_time() < end_us);
        redisReply *reply = redisCommand(rig.admin, "EXISTS count");
        has_run = reply->integer;
        freeReplyObject(reply);
    }
    command("PING"); /* Redis has since written the replies of that turn */
}

TEST(a_stalled_process_reads_before_it_gives_up)
{
    enum {
        WAIT_MS = 500
    };
    connect_client(WAIT_MS);
    pause_server();
    probe sent;
    send_count(&sent, WAIT_MS);
    uv_run(&rig.loop, UV_RUN_NOWAIT);
    assert_int_equal(sent.done_count, 0);
    kill(rig.server, SIGCONT);
    await_count();
    g_usleep((WAIT_MS + SHORT_MS) * 1000); /* the stall */
    RUN_UNTIL(sent.done_count);
    assert_int_equal(sent.integer, 1);
    assert_true(rn_redis_is_up(rig.redis));
}

TEST(deadlines_are_on_the_servers_clock)
{
    connect_client(PATIENCE_MS);
    probe sent;
    send_text(&sent, LATENESS, 1000000, "");
    RUN_UNTIL(sent.done_count);
    assert_in_range(-sent.integer / 1000, 1000000 - PATIENCE_MS, 1000000 + PATIENCE_MS);
}

TEST(calls_wait_unwritten_for_a_server_that_is_behind)
{
    int64_t start_us = g_get_monotonic_time();
    connect_client(PATIENCE_MS);
    /* Four are a server's 20 ms of work. It also gets two round trips' worth. */
    size_t most = (size_t)(20000 + 2 * (g_get_monotonic_time() - start_us)) / 6000 + 1;
    pause_server();
    g_autofree char *text = g_strnfill(1 << 20, 'x');
    probe probes[40];
    for (size_t i = 0; i < G_N_ELEMENTS(probes); i++) {
        send_text(&probes[i], REPEAT, PATIENCE_MS, text);
        assert_in_range(probes[i].write_count, i < 4, i < most);
    }
    kill(rig.server, SIGCONT);
    for (size_t i = 0; i < G_N_ELEMENTS(probes); i++) {
        RUN_UNTIL(probes[i].done_count);
        assert_true(probes[i].echoed);
    }
}

TEST(a_queue_of_several_timeouts_runs_whole_and_in_order)
{
    connect_client(500);
    g_autofree char *text = g_strnfill(4000, 'x'); /* so that Redis answers a few at a time */
    probe probes[150];
    for (size_t i = 0; i < G_N_ELEMENTS(probes); i++)
        send_text(&probes[i], SLOW, 0, text);
    unsigned write_count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(probes); i++) {
        RUN_UNTIL(probes[i].done_count);
        assert_int_equal(probes[i].integer, i + 1);
        write_count += probes[i].write_count;
    }
    assert_true(write_count > G_N_ELEMENTS(probes)); /* some were late */
}

TEST(silence_fails_the_whole_queue_after_one_timeout)
{
    connect_client(SHORT_MS);
    pause_server();
    g_autofree char *text = g_strnfill(1 << 16, 'x');
    probe probes[100];
    for (size_t i = 0; i < G_N_ELEMENTS(probes); i++)
        send_text(&probes[i], REPEAT, 0, text);
    RUN_UNTIL(probes[0].done_count && !rn_redis_is_up(rig.redis));
    uv_run(&rig.loop, UV_RUN_NOWAIT);
    for (size_t i = 0; i < G_N_ELEMENTS(probes); i++)
        assert_true(probes[i].failed);
}

TEST(a_call_that_a_stalled_process_had_yet_to_write_is_sent_again)
{
    connect_client(500);
    probe sent;
    send_text(&sent, SLOW, 0, "");
    g_usleep(600 * 1000); /* the stall */
    RUN_UNTIL(sent.done_count);
    assert_int_equal(sent.integer, 1);
}

static void expect_close_to_fail_a_call(void)
{
    probe sent;
    send_count(&sent, PATIENCE_MS);
    rn_redis_close(g_steal_pointer(&rig.redis));
    assert_true(sent.failed);
    uv_run(&rig.loop, UV_RUN_DEFAULT);
    assert_int_equal(sent.done_count, 1);
}

TEST(closing_fails_what_is_left_at_any_stage)
{
    for (int turn_count = 0; turn_count < 8; turn_count++) {
        open_client(PATIENCE_MS);
        for (int turn = 0; turn < turn_count; turn++)
            uv_run(&rig.loop, UV_RUN_ONCE);
        expect_close_to_fail_a_call();
    }
}

static int64_t offset_after(rn_server_clock *clock, int64_t asked_us, long long server_us,
                            int64_t answered_us)
{
    redisReply seconds = {.type = REDIS_REPLY_INTEGER, .integer = server_us / 1000000};
    redisReply rest = {.type = REDIS_REPLY_INTEGER, .integer = server_us % 1000000};
    redisReply time = {
        .type = REDIS_REPLY_ARRAY, .elements = 2, .element = (redisReply *[]){&seconds, &rest}};
    clock->asked_us = asked_us;
    assert_true(rn_server_clock_adjust(clock, &time, answered_us));
    return clock->offset_us;
}

TEST(the_clock_follows_steps_but_not_slow_replies)
{
    rn_server_clock clock = {0};
    assert_int_equal(offset_after(&clock, 1000, 5001100, 1200), 5000100);
    assert_int_equal(offset_after(&clock, 2000, 5902000, 902100), 5000600);
    assert_int_equal(offset_after(&clock, 1000000, 9000100, 1000200), 8000100);
    assert_int_equal(offset_after(&clock, 2000000, 3000100, 2000200), 1000100);
}

#define WITH_SERVER(test) cmocka_unit_test_setup_teardown(test, start_server, stop_server)

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        WITH_SERVER(calls_keep_their_order_from_the_start_and_across_a_script_flush),
        WITH_SERVER(a_late_reply_goes_to_no_other_call),
        WITH_SERVER(a_silent_server_fails_calls_at_once_until_it_speaks),
        WITH_SERVER(a_stalled_process_reads_before_it_gives_up),
        WITH_SERVER(deadlines_are_on_the_servers_clock),
        WITH_SERVER(calls_wait_unwritten_for_a_server_that_is_behind),
        WITH_SERVER(a_queue_of_several_timeouts_runs_whole_and_in_order),
        WITH_SERVER(silence_fails_the_whole_queue_after_one_timeout),
        WITH_SERVER(a_call_that_a_stalled_process_had_yet_to_write_is_sent_again),
        WITH_SERVER(closing_fails_what_is_left_at_any_stage),
        cmocka_unit_test(the_clock_follows_steps_but_not_slow_replies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
