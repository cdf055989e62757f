#include "rig.h"

#include <sys/socket.h>
#include <unistd.h>

#define TURNS 8 /* more than any chain of callbacks takes */

test_rig rig;

static GString *received;
static uint64_t clock_ms;
static ration_done_fn pending_done;
static void *pending_context;

/* The linker's --wrap sends the server's calls here. */
typedef ration_status submit_fn(ration_engine *, const ration_request *, const ration_direct *,
                                const ration_overdraft *, ration_decision *const *, size_t,
                                ration_piece *, ration_done_fn, void *);
submit_fn real_submit __asm__("__real_ration_engine_submit_piece");
submit_fn paced_submit __asm__("__wrap_ration_engine_submit_piece");
uint64_t virtual_now(const uv_loop_t *loop) __asm__("__wrap_uv_now");

uint64_t virtual_now(const uv_loop_t *loop G_GNUC_UNUSED)
{
    return clock_ms;
}

static void *call_done(void *unused G_GNUC_UNUSED)
{
    pending_done(pending_context);
    return NULL;
}

static void finish_on_another_thread(void)
{
    assert_non_null(pending_done);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, call_done, NULL), 0);
    pthread_join(thread, NULL);
    pending_done = NULL;
}

ration_status paced_submit(ration_engine *deciding, const ration_request *requests,
                           const ration_direct *directs, const ration_overdraft *overdrafts,
                           ration_decision *const *decisions, size_t count, ration_piece *piece,
                           ration_done_fn done, void *context)
{
    rig.submit_count++;
    piece->most_us = INT64_MAX; /* the engine is on the real clock */
    rig.last_request = requests[count - 1];
    assert_int_equal(
        real_submit(deciding, requests, directs, overdrafts, decisions, count, piece, NULL, NULL),
        RATION_OK);
    if (rig.pace == STORE_AT_ONCE)
        return RATION_OK;
    assert_null(pending_done);
    pending_done = done;
    pending_context = context;
    if (rig.pace == STORE_BEFORE_RETURN)
        finish_on_another_thread();
    return RATION_PENDING;
}

int rig_start_with(http_settings settings)
{
    signal(SIGPIPE, SIG_IGN);
    ration_policy *policy;
    ration_engine *engine;
    assert_int_equal(ration_policy_from_limit("3/day", &policy, NULL), RATION_OK);
    assert_int_equal(ration_engine_new(policy, NULL, &engine, NULL), RATION_OK);
    ration_policy_free(policy);
    settings.engine = engine;

    int error;
    rig = (test_rig){.engine = engine, .loop = net_loop_new(&error)};
    assert_int_equal(error, 0);
    rig.decider = decider_new(engine, &rig.loop->uv);
    rig.service = (net_service){rig.loop, &http_protocol,
                                .context = http_context_new(&settings, rig.decider)};
    received = g_string_new(NULL);

    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    rig.client = ends[0];
    net_connection_open(&rig.service, ends[1], true, rig.loop);
    return 0;
}

int rig_start(void **state G_GNUC_UNUSED)
{
    return rig_start_with((http_settings){.is_loopback = true, .host = "127.0.0.1"});
}

int rig_start_off_loopback(void **state G_GNUC_UNUSED)
{
    return rig_start_with((http_settings){.is_loopback = false, .host = "0.0.0.0"});
}

int rig_stop(void **state G_GNUC_UNUSED)
{
    if (rig.client >= 0)
        close(rig.client);
    net_loop_drain(rig.loop);
    rig_turn();
    assert_false(uv_loop_alive(&rig.loop->uv));
    assert_int_equal(atomic_load(&rig.loop->load), 0);
    net_loop_free(rig.loop);
    http_context_free(rig.service.context);
    decider_free(rig.decider);
    ration_engine_free(rig.engine);
    g_string_free(received, TRUE);
    return 0;
}

void rig_turn(void)
{
    for (int i = 0; i < TURNS; i++)
        uv_run(&rig.loop->uv, UV_RUN_NOWAIT);
}

void rig_send(const char *bytes)
{
    assert_int_equal(write(rig.client, bytes, strlen(bytes)), strlen(bytes));
    rig_turn();
}

void rig_advance(uint64_t time_ms)
{
    clock_ms += time_ms;
    net_loop_sweep(rig.loop);
    rig_turn();
}

void rig_complete(void)
{
    finish_on_another_thread();
    rig_turn();
}

const char *rig_received(void)
{
    g_string_truncate(received, 0);
    char bytes[4096];
    for (ssize_t size; (size = read(rig.client, bytes, sizeof bytes)) > 0;)
        g_string_append_len(received, bytes, size);
    return received->str;
}

void rig_assert_replies(size_t count, const char *const *texts)
{
    const char *rest = rig_received();
    g_auto(GStrv) pieces = g_strsplit(rest, "HTTP/1.1 ", -1);
    assert_int_equal(g_strv_length(pieces), count + 1);
    for (; *texts && rest; texts++)
        rest = strstr(rest, *texts);
    if (!rest)
        fail_msg("%s is missing or out of order in\n%s", texts[-1], received->str);
}
