#include "server/http/http.h"

#include "server/http/router.h"
#include "server/http/session.h"
#include "util/text/text.h"

#define IDLE_TIMEOUT_MS 180000 /* longer than common clients keep an idle connection */
#define REQUEST_TIMEOUT_MS 10000

/* A round takes no further request once it has this much. */
#define FULL_ROUND_COUNT 256
#define FULL_MEMO_SIZE (64 * 1024)

/* The next request may be one stalled byte, which the loop's budget counts as one byte. */
#define MAX_SPARE_MESSAGE_SIZE (32 * 1024)

http_context *http_context_new(const http_settings *settings, decider *thread_decider)
{
    http_context *context = g_new0(http_context, 1);
    context->settings = *settings;
    context->settings.host = context->host = g_strdup(settings->host);
    context->decider = thread_decider;
    context->writer = (http_writer){.body = g_string_new(NULL), .headers = g_string_new(NULL)};
    context->scratch = g_string_new(NULL);
    return context;
}

void http_context_free(http_context *context)
{
    g_clear_pointer(&context->spare_message, http_message_free);
    g_string_free(context->writer.body, TRUE);
    g_string_free(context->writer.headers, TRUE);
    g_string_free(context->scratch, TRUE);
    g_free(context->host);
    g_free(context);
}

static void begin_message(http_session *session)
{
    session->message = g_steal_pointer(&session->context->spare_message);
    if (!session->message)
        session->message = http_message_new();
}

static void end_message(http_session *session)
{
    http_message *message = g_steal_pointer(&session->message);
    session->route = NULL;
    if (session->context->spare_message || http_message_memory(message) > MAX_SPARE_MESSAGE_SIZE) {
        http_message_free(message);
        return;
    }
    http_message_reset(message);
    session->context->spare_message = message;
}

/* The reply goes to `out`, or if that is NULL to the queue. */
static void refuse_message(http_session *session, GString *out)
{
    session->message->manner.keep_alive = false;
    http_exchange exchange = http_exchange_begin(session, out);
    http_refuse_for(&exchange, &session->message->problem);
    session->closing = true;
    end_message(session);
}

static void serve_message(http_session *session)
{
    http_exchange exchange = http_exchange_begin(session, NULL);
    http_router_serve(&exchange);
    session->closing = !session->message->manner.keep_alive;
    end_message(session);
}

static http_progress read_on(http_session *session, ration_text *input)
{
    http_progress progress = http_message_read(session->message, input);
    if (progress != MESSAGE_HAS_HEAD)
        return progress;
    session->route = http_router_find(&session->context->settings, session->message);
    if (session->route && session->route->is_for_proxies)
        return http_message_skip_body(session->message);
    return http_message_begin_body(session->message, input);
}

/* Empty lines may come before a request. */
static void skip_line_breaks(ration_text *input)
{
    while (input->size && (input->data[0] == '\r' || input->data[0] == '\n'))
        *input = rn_text_after(*input, 1);
}

static void read_message(http_session *session, ration_text *input)
{
    if (!session->message) {
        skip_line_breaks(input);
        if (!input->size)
            return;
        begin_message(session);
    }
    const char *start = input->data;
    switch (read_on(session, input)) {
    case MESSAGE_HAS_HEAD:
    case MESSAGE_PARTIAL:
        break;
    case MESSAGE_AWAITS_CONTINUE:
        reply_queue_add_written(&session->queue, ration_text_of("HTTP/1.1 100 Continue\r\n\r\n"));
        break;
    case MESSAGE_COMPLETE:
        if ((session->draining || session->is_relayed) && !input->size)
            session->message->manner.keep_alive = false;
        serve_message(session);
        break;
    case MESSAGE_BROKEN:
        refuse_message(session, NULL);
        break;
    }
    if (session->message)
        http_message_keep(session->message, (ration_text){start, (size_t)(input->data - start)});
}

static bool is_full(const reply_queue *queue)
{
    return queue->job || queue->claimed >= FULL_ROUND_COUNT ||
           queue->round->memo->len >= FULL_MEMO_SIZE;
}

static size_t receive(void *data, const char *bytes, size_t size, GString *out)
{
    http_session *session = data;
    reply_queue *queue = &session->queue;
    ration_text input = {bytes, size};
    if (!queue->round) {
        queue->round = round_begin(session->context->decider);
        while (input.size && !session->closing && !is_full(queue))
            read_message(session, &input);
        round_submit(queue->round, session->link);
    }
    reply_queue_flush(session, session->draining && !session->message && !input.size, out);
    return size - input.size;
}

static net_state state(const void *data)
{
    const http_session *session = data;
    if (session->queue.round)
        return NET_WAITING;
    if (session->closing)
        return NET_DONE;
    return session->message ? NET_PARTIAL : NET_IDLE;
}

static size_t held_size(const void *data)
{
    const reply_queue *queue = &((const http_session *)data)->queue;
    return (queue->round ? round_peak_size(queue->round) : 0) +
           (queue->body ? queue->body->len : 0);
}

static void cut_off(void *data, net_cutoff cause, GString *out)
{
    http_session *session = data;
    http_message *message = session->message;
    if (cause == NET_TIMED_OUT)
        problem_set(&message->problem, STATUS_REQUEST_TIMEOUT,
                    "a request must arrive whole within %d seconds", REQUEST_TIMEOUT_MS / 1000);
    else
        problem_bad_input(&message->problem, "the connection ended in the middle of a request");
    refuse_message(session, out);
}

static void needs_tls_reply(void *data, GString *out)
{
    http_session *session = data;
    begin_message(session);
    problem_bad_input(&session->message->problem, "this port needs TLS; connect with https://");
    refuse_message(session, out);
}

static void drain(void *session)
{
    ((http_session *)session)->draining = true;
}

static void pack(void *data, const char *bytes, size_t size, net_luggage *luggage)
{
    const http_session *session = data;
    if (session->message)
        http_message_append_kept(session->message, luggage->input);
    g_string_append_len(luggage->input, bytes, (gssize)size);
}

static void unpack(void *session, GVariantDict *state G_GNUC_UNUSED, bool is_relayed)
{
    ((http_session *)session)->is_relayed = is_relayed;
}

static void *open_session(void *context, net_link link)
{
    http_session *session = g_new(http_session, 1);
    *session = (http_session){.context = context, .link = link};
    return session;
}

static void close_session(void *data)
{
    http_session *session = data;
    if (session->message)
        end_message(session);
    reply_queue_clear(session);
    g_free(session);
}

const net_protocol http_protocol = {
    .open = open_session,
    .receive = receive,
    .state = state,
    .held_size = held_size,
    .cut_off = cut_off,
    .drain = drain,
    .pack = pack,
    .unpack = unpack,
    .close = close_session,
    .needs_tls_reply = needs_tls_reply,
    .announces_end = true,
    .idle_timeout_ms = IDLE_TIMEOUT_MS,
    .request_timeout_ms = REQUEST_TIMEOUT_MS,
};
