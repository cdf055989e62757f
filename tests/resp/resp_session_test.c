/* A session without a socket, on a virtual clock, with an engine that can be made to answer later.
 */
#include "server/resp/resp.h"
#include "support/test.h"
#include "support/virtual_clock.h"

#define MICROSECOND 1000

static virtual_ns now_ns;
static uv_loop_t loop;
static ration_engine *engine;
static decider *thread_decider;
static resp_context *context;
static void *session;
static GString *unread;
static GString *out;

static bool answers_later;
static size_t submit_count;
static ration_done_fn pending_done;
static void *pending_context;

/* The linker's --wrap sends the decider's calls here. */
typedef ration_status submit_fn(ration_engine *, const ration_request *, const ration_direct *,
                                const ration_overdraft *, ration_decision *const *, size_t,
                                ration_piece *, ration_done_fn, void *);
submit_fn real_submit __asm__("__real_ration_engine_submit_piece");
submit_fn counted_submit __asm__("__wrap_ration_engine_submit_piece");

ration_status counted_submit(ration_engine *deciding, const ration_request *requests,
                             const ration_direct *directs, const ration_overdraft *overdrafts,
                             ration_decision *const *decisions, size_t count, ration_piece *piece,
                             ration_done_fn done, void *done_context)
{
    submit_count++;
    pending_done = done;
    pending_context = done_context;
    ration_status status =
        real_submit(deciding, requests, directs, overdrafts, decisions, count, piece, NULL, NULL);
    return answers_later ? RATION_PENDING : status;
}

static void resume(void *unused G_GNUC_UNUSED)
{
    do
        g_string_erase(unread, 0,
                       (gssize)resp_protocol.receive(session, unread->str, unread->len, out));
    while (unread->len && resp_protocol.state(session) == NET_IDLE);
}

static void complete(void)
{
    pending_done(pending_context);
    uv_run(&loop, UV_RUN_NOWAIT);
}

/* The replies so far, with a space for each line end. */
static void assert_replies(const char *expected)
{
    g_string_replace(out, "\r\n", " ", 0);
    assert_string_equal(g_strchomp(out->str), expected);
    g_string_truncate(out, 0);
}

static void assert_answer(const char *commands, const char *expected)
{
    g_string_append_printf(unread, "%s\n", commands);
    resume(NULL);
    assert_replies(expected);
}

static int start(void **state G_GNUC_UNUSED)
{
    now_ns = RATION_DAY * 20484; /* Saturday 2026-01-31 */
    answers_later = false;
    submit_count = 0;
    ration_policy *policy;
    assert_int_equal(ration_policy_from_limit("3/s", &policy, NULL), RATION_OK);
    ration_engine_options options = {.clock = virtual_clock(&now_ns)};
    assert_int_equal(ration_engine_new(policy, &options, &engine, NULL), RATION_OK);
    ration_policy_free(policy);
    assert_int_equal(uv_loop_init(&loop), 0);
    thread_decider = decider_new(engine, &loop);
    context = resp_context_new(&(resp_settings){engine, .is_loopback = true}, thread_decider);
    session = resp_protocol.open(context, (net_link){.resume = resume});
    unread = g_string_new(NULL);
    out = g_string_new(NULL);
    return 0;
}

static void close_handle(uv_handle_t *handle, void *unused G_GNUC_UNUSED)
{
    uv_close(handle, NULL);
}

static int stop(void **state G_GNUC_UNUSED)
{
    g_clear_pointer(&session, resp_protocol.close);
    uv_walk(&loop, close_handle, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);
    resp_context_free(context);
    decider_free(thread_decider);
    ration_engine_free(engine);
    g_string_free(unread, TRUE);
    g_string_free(out, TRUE);
    return 0;
}

TEST(a_pipeline_goes_to_the_engine_as_one_batch)
{
    assert_answer("CL.THROTTLE a 15 30 60\nPING\nRATION.CHECK key a\nECHO \"\nDEL a",
                  "*5 :0 :16 :15 :-1 :2 +PONG *8 :1 :2 :0 :334 :0 :0 $-1 $-1 "
                  "-ERR Protocol error: a quote must be closed, and then be followed by a space");
    assert_int_equal(submit_count, 1);
    assert_int_equal(resp_protocol.state(session), NET_DONE);
}

TEST(replies_wait_for_the_store_and_keep_their_order)
{
    answers_later = true;
    assert_answer("PING\nMULTI\nCL.THROTTLE a 0 1 1\nECHO b\nEXEC", "");
    assert_answer("DEL a\nQUIT\nPING", "");
    complete();
    assert_replies("+PONG +OK +QUEUED +QUEUED *2 *5 :0 :1 :0 :-1 :1 $1 b");
    assert_int_equal(resp_protocol.state(session), NET_WAITING);
    complete();
    assert_replies(":1 +OK");
    assert_int_equal(resp_protocol.state(session), NET_DONE);
}

TEST(a_late_reply_keeps_the_version_that_it_was_asked_in)
{
    g_string_append(unread, "RATION.PEEK key a\nHELLO 3\nRATION.PEEK key a\nRESET\n");
    resume(NULL);
    assert_true(g_pattern_match_simple("*8*$-1\r\n$-1\r\n%7*_\r\n_\r\n+RESET\r\n", out->str));
}

TEST(a_client_may_be_gone_when_the_store_answers)
{
    answers_later = true;
    assert_answer("RATION.TAKE a 1/s\nMULTI\nPING\n*1\r", "");
    g_clear_pointer(&session, resp_protocol.close);
    complete();
    assert_replies("");
}

TEST(a_command_that_stalls_is_cut_off)
{
    assert_answer("*1\r", "");
    assert_int_equal(resp_protocol.state(session), NET_PARTIAL);
    resp_protocol.cut_off(session, NET_TIMED_OUT, out);
    assert_replies("-ERR Protocol error: a command must arrive whole within 10 seconds");
    assert_int_equal(resp_protocol.state(session), NET_DONE);
}

static void listen_off_loopback(const char *token)
{
    resp_protocol.close(session);
    resp_context_free(context);
    context =
        resp_context_new(&(resp_settings){engine, token, .is_loopback = false}, thread_decider);
    session = resp_protocol.open(context, (net_link){.resume = resume});
}

TEST(off_loopback_only_a_token_opens_every_operation)
{
    static const char *const guarded[] = {"CHARGE", "REFUND", "RESET", "RELEASE",
                                          "REPORT", "SETTLE", "RENEW", "PAUSE"};
    listen_off_loopback(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(guarded); i++) {
        g_string_append_printf(unread, "RATION.%s key a\n", guarded[i]);
        resume(NULL);
        assert_true(g_str_has_prefix(out->str, "-NOPERM "));
        g_string_truncate(out, 0);
    }
    assert_answer("RATION.CHECK key a", "*8 :1 :2 :0 :334 :0 :0 $-1 $-1");
    assert_answer("RATION.PEEK key a", "*8 :1 :2 :0 :334 :0 :0 $-1 $-1");
    assert_answer("RATION.TAKE a 1/s", "*8 :1 :0 :0 :1000 :0 :0 $-1 $-1");
    assert_answer("CL.THROTTLE a 0 1 1\nDEL a", "*5 :0 :1 :0 :-1 :1 :1");

    listen_off_loopback("secret");
    assert_answer("AUTH secret\nRATION.CHARGE key a", "+OK *8 :1 :1 :0 :667 :0 :0 $-1 $-1");
    assert_answer("RATION.PAUSE key b rules default duration 2", "*8 :1 :0 :0 :3000 :0 :0 $-1 $-1");
}

TEST(throttle_refills_at_its_rate)
{
    assert_answer("CL.THROTTLE a 4 1 10 6", "*5 :1 :5 :5 :-1 :0");
    assert_answer("CL.THROTTLE a 4 1 10 5", "*5 :0 :5 :0 :-1 :50");
    assert_answer("CL.THROTTLE a 4 1 10", "*5 :1 :5 :0 :10 :50");
    assert_answer("CL.THROTTLE a 4 1 10 0", "*5 :0 :5 :0 :-1 :50");
    now_ns += 25 * RATION_SECOND;
    assert_answer("CL.THROTTLE a 4 1 10 3", "*5 :1 :5 :2 :5 :25");
    assert_answer("CL.THROTTLE a 4 1 10 +2", "*5 :0 :5 :0 :-1 :45");
    assert_answer("CL.THROTTLE a 4 1 10 -1", "*5 :0 :5 :1 :-1 :35");
    assert_answer("CL.THROTTLE b -1 1 10", "*5 :1 :0 :0 :-1 :0");
}

TEST(throttle_drops_a_rest_of_less_than_a_millisecond)
{
    assert_answer("CL.THROTTLE a 0 1 2", "*5 :0 :1 :0 :-1 :2");
    now_ns += RATION_SECOND - RATION_MILLISECOND;
    assert_answer("CL.THROTTLE a 0 1 2", "*5 :1 :1 :0 :2 :2");
    now_ns += MICROSECOND;
    assert_answer("CL.THROTTLE a 0 1 2", "*5 :1 :1 :0 :1 :1");
    now_ns += RATION_SECOND;
    assert_answer("CL.THROTTLE a 0 1 2", "*5 :1 :1 :0 :0 :0");
}

TEST(throttle_keeps_the_time_to_drain_when_the_period_changes)
{
    assert_answer("CL.THROTTLE a 4 1 10 4", "*5 :0 :5 :1 :-1 :40");
    assert_answer("CL.THROTTLE a 4 1 20", "*5 :0 :5 :2 :-1 :60");
}

TEST(del_counts_the_keys_that_have_not_drained)
{
    assert_answer("CL.THROTTLE a 0 1 1\nCL.THROTTLE b 0 7 86400",
                  "*5 :0 :1 :0 :-1 :1 *5 :0 :1 :0 :-1 :12343");
    now_ns += RATION_SECOND;
    assert_answer("DEL a b b c", ":1");
    assert_answer("CL.THROTTLE b 0 7 86400 0", "*5 :0 :1 :1 :-1 :0");
}

TEST(milliseconds_are_rounded_up)
{
    assert_answer("RATION.TAKE a 1/s", "*8 :1 :0 :0 :1000 :0 :0 $-1 $-1");
    now_ns += RATION_SECOND - MICROSECOND;
    assert_answer("RATION.TAKE a 1/s", "*8 :0 :0 :1 :1 :0 :0 $11 RATION.TAKE $-1");
    assert_answer("RATION.TAKE b 3/s ALGORITHM leaky_bucket", "*8 :1 :2 :0 :334 :0 :0 $-1 $-1");
    assert_answer("RATION.TAKE b 3/s ALGORITHM leaky_bucket", "*8 :1 :1 :0 :667 :334 :0 $-1 $-1");
}

TEST(take_follows_the_calendar_in_utc)
{
    assert_answer("RATION.TAKE a 2/month ALGORITHM fixed_window",
                  "*8 :1 :1 :0 :86400000 :0 :0 $-1 $-1");
    assert_answer("RATION.TAKE a 2/week ALGORITHM fixed_window",
                  "*8 :1 :1 :0 :172800000 :0 :0 $-1 $-1");
    assert_answer("RATION.TAKE a 2/7d ALGORITHM fixed_window",
                  "*8 :1 :1 :0 :432000000 :0 :0 $-1 $-1");
    now_ns += RATION_DAY;
    assert_answer("RATION.TAKE a 2/month ALGORITHM fixed_window",
                  "*8 :1 :1 :0 :2419200000 :0 :0 $-1 $-1");
}

#define SESSION_TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SESSION_TEST(a_pipeline_goes_to_the_engine_as_one_batch),
        SESSION_TEST(replies_wait_for_the_store_and_keep_their_order),
        SESSION_TEST(a_late_reply_keeps_the_version_that_it_was_asked_in),
        SESSION_TEST(a_client_may_be_gone_when_the_store_answers),
        SESSION_TEST(a_command_that_stalls_is_cut_off),
        SESSION_TEST(off_loopback_only_a_token_opens_every_operation),
        SESSION_TEST(throttle_refills_at_its_rate),
        SESSION_TEST(throttle_drops_a_rest_of_less_than_a_millisecond),
        SESSION_TEST(throttle_keeps_the_time_to_drain_when_the_period_changes),
        SESSION_TEST(del_counts_the_keys_that_have_not_drained),
        SESSION_TEST(milliseconds_are_rounded_up),
        SESSION_TEST(take_follows_the_calendar_in_utc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
