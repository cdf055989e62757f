/* A gRPC session without a socket: its rounds, its allocations, and time that the test moves. */
#include "envoy/fixture.h"
#include "server/envoy/grpc.h"
#include "support/allocations.h"

#include <nghttp2/nghttp2.h>

static bench rig;
static grpc_context *context;
static void *session;
static GString *input, *output;
static uint32_t next_stream;

static int64_t monotonic_us = 1;
static size_t submissions;
static bool store_is_slow;
static struct {
    ration_done_fn done;
    void *context;
} owed[8];

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
gint64 __wrap_g_get_monotonic_time(void);
__typeof__(ration_engine_submit_piece) __real_ration_engine_submit_piece,
    __wrap_ration_engine_submit_piece;

gint64 __wrap_g_get_monotonic_time(void)
{
    return monotonic_us;
}

ration_status
__wrap_ration_engine_submit_piece(ration_engine *engine, const ration_request *requests,
                                  const ration_direct *directs, const ration_overdraft *overdrafts,
                                  ration_decision *const *decisions, size_t count,
                                  ration_piece *piece, ration_done_fn done, void *done_context)
{
    __real_ration_engine_submit_piece(engine, requests, directs, overdrafts, decisions, count,
                                      piece, NULL, NULL);
    owed[submissions % G_N_ELEMENTS(owed)].done = done;
    owed[submissions++ % G_N_ELEMENTS(owed)].context = done_context;
    return store_is_slow ? RATION_PENDING : RATION_OK;
}
// NOLINTEND(bugprone-reserved-identifier)

static void add_frame(uint8_t type, uint8_t flags, uint32_t stream, const char *data, size_t size)
{
    const uint8_t header[] = {0, 0, size, type, flags, 0, 0, stream >> 8, stream};
    g_string_append_len(input, (const char *)header, sizeof header);
    g_string_append_len(input, data, (gssize)size);
}

static uint32_t add_head(void)
{
    static const char head[] =
        "\x83\x86\x01\x01x\x04\x3c/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit"
        "\x0f\x10\x10"
        "application/grpc";
    next_stream += 2;
    add_frame(NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, next_stream, head, sizeof head - 1);
    return next_stream;
}

/* For the domain "d" and the descriptor k=v. */
static uint32_t add_call(void)
{
    static const char message[] = "\0\0\0\0\15\12\1d\22\10\12\6\12\1k\22\1v";
    add_frame(NGHTTP2_DATA, NGHTTP2_FLAG_END_STREAM, add_head(), message, sizeof message - 1);
    return next_stream;
}

static void feed(void *unused G_GNUC_UNUSED)
{
    size_t taken = grpc_protocol.receive(session, input->str, input->len, output);
    g_string_erase(input, 0, (gssize)taken);
}

/* How many frames of the type have come since the last call. */
static size_t take_frames(uint8_t type)
{
    size_t count = 0;
    const uint8_t *bytes = (const uint8_t *)output->str;
    for (size_t at = 0; at < output->len; at += 9 + (bytes[at + 1] << 8 | bytes[at + 2]))
        count += bytes[at + 3] == type;
    g_string_truncate(output, 0);
    return count;
}

static void start(void)
{
    bench_start(&rig, "- {key: k, rate_limit: {unit: day, requests_per_unit: 100}}");
    context = grpc_context_new(&rig.settings, rig.decider);
    session = grpc_protocol.open(context, (net_link){.resume = feed});
    input = g_string_new(NGHTTP2_CLIENT_MAGIC);
    output = g_string_new(NULL);
    next_stream = UINT32_MAX;
    submissions = 0;
    store_is_slow = false;
    feed(NULL);
    assert_int_equal(grpc_protocol.state(session), NET_PARTIAL);
    add_frame(NGHTTP2_SETTINGS, 0, 0, "", 0);
    add_frame(NGHTTP2_WINDOW_UPDATE, 0, 0, "\x10\0\0\0", 4);
    feed(NULL);
    assert_int_equal(grpc_protocol.state(session), NET_IDLE);
}

static void stop(void)
{
    grpc_protocol.close(session);
    bench_stop(&rig);
    grpc_context_free(context);
    g_string_free(input, TRUE);
    g_string_free(output, TRUE);
}

static void answer_submission(size_t index)
{
    owed[index].done(owed[index].context);
    uv_run(&rig.loop, UV_RUN_NOWAIT);
}

TEST(the_calls_of_a_read_are_one_round_and_allocate_nothing_once_warm)
{
    start();
    for (size_t read = 1; read <= 20; read++) {
        if (read == 10)
            allocations = 0;
        for (int i = 0; i < 32; i++)
            add_call();
        feed(NULL);
        assert_int_equal(submissions, read);
        assert_int_equal(take_frames(NGHTTP2_DATA), 32);
    }
    assert_int_equal(allocations, 0);
    stop();
}

TEST(a_slow_store_holds_up_only_its_own_round)
{
    start();
    store_is_slow = true;
    add_call();
    uint32_t cancelled = add_call();
    feed(NULL);
    add_frame(NGHTTP2_RST_STREAM, 0, cancelled, "\0\0\0\10", 4);
    store_is_slow = false;
    add_call();
    feed(NULL);
    assert_int_equal(take_frames(NGHTTP2_DATA), 1);
    assert_int_equal(grpc_protocol.state(session), NET_WAITING);
    answer_submission(0);
    assert_int_equal(take_frames(NGHTTP2_DATA), 1);
    assert_int_equal(grpc_protocol.state(session), NET_IDLE);
    stop();
}

TEST(resets_cannot_pile_up_work_for_a_slow_store)
{
    start();
    store_is_slow = true;
    for (int read = 0; read < 5; read++) {
        for (uint32_t i = 0; read && i < 256; i++)
            add_frame(NGHTTP2_RST_STREAM, 0, next_stream - 2 * i, "\0\0\0\10", 4);
        for (int i = 0; i < 256; i++)
            add_call();
        feed(NULL);
    }
    assert_int_equal(submissions, 4);
    assert_true(input->len > 0);
    g_string_truncate(input, 0);
    for (size_t i = 0; i < 4; i++)
        answer_submission(i);
    assert_int_equal(take_frames(NGHTTP2_DATA), 256);
    stop();
}

static void expect_a_timeout_despite_pings(void)
{
    for (int second = 0; second <= 10; second++) {
        add_frame(NGHTTP2_PING, 0, 0, "12345678", 8);
        feed(NULL);
        assert_int_equal(grpc_protocol.state(session), NET_PARTIAL);
        monotonic_us += G_USEC_PER_SEC;
    }
    feed(NULL);
    assert_int_equal(grpc_protocol.state(session), NET_DONE);
    assert_int_equal(take_frames(NGHTTP2_GOAWAY), 1);
}

TEST(a_call_that_never_ends_is_timed_out)
{
    start();
    add_head();
    expect_a_timeout_despite_pings();
    stop();
}

TEST(a_reply_that_is_never_read_is_timed_out)
{
    start();
    add_frame(NGHTTP2_SETTINGS, 0, 0, "\0\4\0\0\0\0", 6);
    add_call();
    expect_a_timeout_despite_pings();
    stop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_calls_of_a_read_are_one_round_and_allocate_nothing_once_warm),
        cmocka_unit_test(a_slow_store_holds_up_only_its_own_round),
        cmocka_unit_test(resets_cannot_pile_up_work_for_a_slow_store),
        cmocka_unit_test(a_call_that_never_ends_is_timed_out),
        cmocka_unit_test(a_reply_that_is_never_read_is_timed_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
