/* One HTTP/2 connection. nghttp2 itself ends one that floods it with resets, pings, settings or
 * continuations. */
#include "server/envoy/grpc_session.h"
#include "util/text/append.h"

#define IDLE_TIMEOUT_S 600
#define REQUEST_TIMEOUT_S 10
#define WINDOW_SIZE (1 << 20)
#define SESSION_SIZE (32 * 1024) /* nghttp2's frame buffer and tables */

/* Resets free a client's streams but not the work behind them, so past this it is not read. */
#define MAX_UNDECIDED (4 * GRPC_MAX_STREAMS)

grpc_context *grpc_context_new(const envoy_settings *settings, decider *thread_decider)
{
    grpc_context *context = g_new0(grpc_context, 1);
    context->envoy = envoy_context_new(settings, thread_decider);
    recycler_init(&context->recycler);
    context->callbacks = grpc_callbacks_new();
    if (nghttp2_option_new(&context->options) != 0)
        g_error("out of memory");
    nghttp2_option_set_no_closed_streams(context->options, 1);
    return context;
}

void grpc_context_free(grpc_context *context)
{
    while (context->spare_streams.head)
        grpc_stream_free(context->spare_streams.head->data);
    while (context->spare_batches.head)
        g_free(g_queue_pop_head_link(&context->spare_batches)->data);
    nghttp2_option_del(context->options);
    nghttp2_session_callbacks_del(context->callbacks);
    recycler_destroy(&context->recycler);
    envoy_context_free(context->envoy);
    g_free(context);
}

static void *open_session(void *data, net_link link)
{
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, GRPC_MAX_STREAMS},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, GRPC_MAX_HEADERS_SIZE},
        {NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1},
    };
    grpc_context *context = data;
    grpc_session *session = g_new(grpc_session, 1);
    *session = (grpc_session){.context = context, .link = link, .last_served_id = INT32_MAX};
    /* These fail only for want of memory, and the recycler then aborts. */
    nghttp2_session_server_new3(&session->http2, context->callbacks, session, context->options,
                                &context->recycler.allocator);
    nghttp2_submit_settings(session->http2, NGHTTP2_FLAG_NONE, settings, G_N_ELEMENTS(settings));
    nghttp2_session_set_local_window_size(session->http2, NGHTTP2_FLAG_NONE, 0, WINDOW_SIZE);
    return session;
}

static void send_output(grpc_session *session, GString *out)
{
    const uint8_t *bytes;
    ssize_t size;
    while ((size = nghttp2_session_mem_send(session->http2, &bytes)) > 0)
        text_append_bytes(out, bytes, (size_t)size);
    session->done |= size < 0 || (!nghttp2_session_want_read(session->http2) &&
                                  !nghttp2_session_want_write(session->http2));
}

static void break_off(grpc_session *session, uint32_t error, const char *cause, GString *out)
{
    nghttp2_submit_goaway(session->http2, NGHTTP2_FLAG_NONE,
                          nghttp2_session_get_last_proc_stream_id(session->http2), error,
                          (const uint8_t *)cause, strlen(cause));
    send_output(session, out);
    session->done = true;
}

static void cut_off(void *session, net_cutoff cause, GString *out)
{
    if (cause == NET_TIMED_OUT)
        break_off(session, NGHTTP2_ENHANCE_YOUR_CALM,
                  "a call must be sent, and its reply read, within " G_STRINGIFY(
                      REQUEST_TIMEOUT_S) " seconds",
                  out);
    else
        break_off(session, NGHTTP2_PROTOCOL_ERROR, "the connection ended during a call", out);
}

static void needs_tls_reply(void *session, GString *out)
{
    break_off(session, NGHTTP2_INADEQUATE_SECURITY, "this port needs TLS", out);
}

/* The connection's own timeout starts again with any output, such as the answer to a ping. */
static bool has_stalled_stream(const grpc_session *session)
{
    const grpc_stream *oldest = session->slow.head ? session->slow.head->data : NULL;
    return oldest && session->now_us - oldest->since_us > REQUEST_TIMEOUT_S * RN_SECOND_US;
}

static size_t receive(void *data, const char *bytes, size_t size, GString *out)
{
    grpc_session *session = data;
    if (session->done)
        return size;
    session->now_us = g_get_monotonic_time();
    session->has_begun |= size > 0;
    if (session->undecided_count >= MAX_UNDECIDED)
        grpc_batches_advance(session);
    if (session->undecided_count >= MAX_UNDECIDED)
        size = 0;

    ssize_t taken = nghttp2_session_mem_recv(session->http2, (const uint8_t *)bytes, size);
    if (taken < 0) {
        break_off(session,
                  taken == NGHTTP2_ERR_FLOODED ? NGHTTP2_ENHANCE_YOUR_CALM : NGHTTP2_PROTOCOL_ERROR,
                  nghttp2_strerror((int)taken), out);
        return size;
    }
    grpc_batches_advance(session);
    send_output(session, out);
    if (session->owes_ping) { /* only now, as nghttp2 sends a ping ahead of other frames */
        session->owes_ping = false;
        nghttp2_submit_ping(session->http2, NGHTTP2_FLAG_NONE, NULL);
        send_output(session, out);
    }
    if (has_stalled_stream(session))
        cut_off(session, NET_TIMED_OUT, out);
    return size;
}

static net_state state(const void *data)
{
    const grpc_session *session = data;
    if (session->done)
        return NET_DONE;
    if (session->batches.head)
        return NET_WAITING;
    bool is_in_preface = session->has_begun && !session->has_preface;
    return session->slow.head || is_in_preface ? NET_PARTIAL : NET_IDLE;
}

/* The first GOAWAY names no last stream, so calls that are already on their way are served. The
 * answer to the ping comes behind them all, and brings the second. */
static void give_notice(grpc_session *session)
{
    session->now_us = g_get_monotonic_time();
    grpc_health_end_watches(session);
    if (session->has_notice)
        return;
    nghttp2_submit_shutdown_notice(session->http2);
    session->has_notice = session->owes_ping = true;
}

static void drain(void *session)
{
    ((grpc_session *)session)->draining = true;
    give_notice(session);
}

static void send_away(void *data, bool is_final)
{
    grpc_session *session = data;
    give_notice(session);
    if (!is_final)
        return;
    grpc_take_no_more(session);
    session->last_served_id = 0;
}

static void take_leave(void *session, GString *out)
{
    grpc_take_no_more(session);
    send_output(session, out);
}

static void close_session(void *data)
{
    grpc_session *session = data;
    /* As spares, the small chunks of many sessions would each keep a page from the system. */
    session->context->recycler.is_paused = true;
    nghttp2_session_del(session->http2);
    session->context->recycler.is_paused = false;
    while (session->batches.head)
        grpc_batch_end(session, session->batches.head->data);
    GQueue *queues[] = {&session->slow, &session->ready, &session->watchers};
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++) {
        while (queues[i]->head)
            grpc_stream_end(queues[i]->head->data);
    }
    g_free(session);
}

const net_protocol grpc_protocol = {
    .open = open_session,
    .receive = receive,
    .state = state,
    .cut_off = cut_off,
    .drain = drain,
    .send_away = send_away,
    .take_leave = take_leave,
    .close = close_session,
    .needs_tls_reply = needs_tls_reply,
    .announces_end = true,
    .session_size = SESSION_SIZE,
    .idle_timeout_ms = IDLE_TIMEOUT_S * UINT64_C(1000),
    .request_timeout_ms = REQUEST_TIMEOUT_S * UINT64_C(1000),
};
