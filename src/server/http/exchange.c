/* The requests of one read make one round. Its memo lists their replies in order: one that is known
 * at once is written there, and the others wait for their route's `finish`. */
#include "server/http/session.h"
#include "server/request/hold_budget.h"
#include "util/text/append.h"

/* A longer body is sent as it is made. */
#define MOST_GATHERED_SIZE ((size_t)1 << 20)

/* An entry of the memo, followed by `size` bytes: the route's own memo, or with no route a reply.
 */
typedef struct memo_entry {
    const http_route *route;
    http_manner manner;
    bool has_job;
    size_t decision_count;
    size_t size;
} memo_entry;

static http_exchange exchange_for(http_session *session, const http_route *route)
{
    http_context *context = session->context;
    return (http_exchange){.route = route,
                           .settings = &context->settings,
                           .context = context->settings.route_context,
                           .is_draining = session->draining,
                           .scratch = context->scratch,
                           .body = context->writer.body,
                           .headers = context->writer.headers,
                           .session = session};
}

http_exchange http_exchange_begin(http_session *session, GString *out)
{
    session->manner = session->message->manner;
    session->out = out;
    http_exchange exchange = exchange_for(session, session->route);
    exchange.message = session->message;
    exchange.peer = session->link.peer;
    exchange.requests = out ? NULL : &session->queue.round->requests;
    return exchange;
}

static void add_entry(reply_queue *queue, memo_entry entry, const void *bytes)
{
    text_append_bytes(queue->round->memo, &entry, sizeof entry);
    if (entry.size)
        text_append_bytes(queue->round->memo, bytes, entry.size);
}

void reply_queue_add_written(reply_queue *queue, ration_text reply)
{
    add_entry(queue, (memo_entry){.size = reply.size}, reply.data);
}

void http_answer(http_exchange *exchange, request_status status, const char *content_type)
{
    http_session *session = exchange->session;
    GString *out = session->out ? session->out : g_string_truncate(exchange->scratch, 0);
    if (session->queue.is_streaming) {
        http_reply_append_part(session->manner, exchange->body, true, out);
        return;
    }
    http_reply_append(&session->context->writer, session->manner, status, content_type, out);
    if (session->out)
        return;
    request_list_truncate(exchange->requests, session->queue.claimed);
    reply_queue_add_written(&session->queue, text_of_buffer(out));
}

void http_refuse_for(http_exchange *exchange, const request_problem *problem)
{
    problem_append_json(g_string_truncate(exchange->body, 0), problem->status, problem->detail);
    text_append(exchange->body, "\n");
    http_answer(exchange, problem->status, HTTP_PROBLEM_TYPE);
}

void http_refuse(http_exchange *exchange, request_status status, const char *format, ...)
{
    request_problem problem = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(problem.detail, sizeof problem.detail, format, arguments);
    va_end(arguments);
    http_refuse_for(exchange, &problem);
}

void http_answer_when_decided(http_exchange *exchange, const void *memo, size_t memo_size)
{
    reply_queue *queue = &exchange->session->queue;
    size_t count = request_list_count(exchange->requests) - queue->claimed;
    queue->claimed += count;
    memo_entry entry = {exchange->route, exchange->session->manner, queue->job != NULL, count,
                        memo_size};
    add_entry(queue, entry, memo);
}

void http_answer_after(http_exchange *exchange, void (*work)(void *job), void *job,
                       GDestroyNotify free_job)
{
    http_session *session = exchange->session;
    http_job plan = {.work = work,
                     .data = job,
                     .free_data = free_job,
                     .decider = session->context->decider,
                     .link = session->link};
    session->queue.job = http_job_start(session->queue.round->hold.loop, &plan);
    http_answer_when_decided(exchange, NULL, 0);
}

ration_decision *http_decision(const http_exchange *exchange, size_t index)
{
    const reply_queue *queue = &exchange->session->queue;
    return round_decision(queue->round, queue->next_decision + queue->given_count + index);
}

ration_op http_decision_op(const http_exchange *exchange, size_t index)
{
    const reply_queue *queue = &exchange->session->queue;
    return round_op(queue->round, queue->next_decision + queue->given_count + index);
}

http_hold_result http_hold(http_exchange *exchange, int64_t delay_us)
{
    reply_queue *queue = &exchange->session->queue;
    if (delay_us <= queue->held_us)
        return HOLD_OVER;
    if (!hold_within_budget(queue->round, delay_us - queue->held_us, &queue->held_size,
                            &exchange->session->context->held_size))
        return HOLD_REFUSED;
    queue->held_us = delay_us;
    return HOLD_BEGUN;
}

static void go_on(http_session *session)
{
    reply_queue *queue = &session->queue;
    session->context->held_size -= queue->held_size;
    queue->held_size = 0;
    queue->held_us = 0;
    round_go_on(queue->round, queue->next_decision + queue->given_count);
}

static void give_part(http_exchange *exchange)
{
    http_session *session = exchange->session;
    reply_queue *queue = &session->queue;
    if (!queue->body)
        queue->body = g_string_new(NULL);
    exchange->body = queue->body;
    exchange->route->finish(exchange);
    queue->given_count += exchange->decision_count;
    if (!queue->is_streaming && queue->body->len > MOST_GATHERED_SIZE) {
        http_reply_begin(&session->context->writer, session->manner, exchange->route->streamed_type,
                         session->out);
        queue->is_streaming = true;
    }
    if (queue->is_streaming)
        http_reply_append_part(session->manner, queue->body, false, session->out);
}

static void give_last_part(http_exchange *exchange)
{
    http_session *session = exchange->session;
    reply_queue *queue = &session->queue;
    g_autoptr(GString) body = g_steal_pointer(&queue->body);
    text_append_bytes(exchange->body, body->str, body->len);
    exchange->route->finish(exchange);
    if (queue->is_streaming && session->manner.is_http_1_0)
        session->closing = queue->is_cut_short = true;
    queue->is_streaming = false;
    queue->given_count = 0;
}

/* False if the reply is not ready. */
static bool finish(http_session *session, const memo_entry *entry, ration_text memo, GString *out)
{
    reply_queue *queue = &session->queue;
    if (entry->has_job && !queue->job->is_done)
        return false;
    session->manner = entry->manner;
    session->out = out;
    size_t decided_count = queue->round->decided_count - queue->next_decision;
    http_exchange exchange = exchange_for(session, entry->route);
    exchange.memo = memo;
    exchange.decision_count = MIN(entry->decision_count, decided_count) - queue->given_count;
    exchange.earlier_count = queue->given_count;
    exchange.is_first = queue->given_count == 0;
    exchange.is_last = entry->decision_count <= decided_count;
    exchange.job = entry->has_job ? queue->job->data : NULL;
    if (!exchange.is_last) {
        if (entry->route->streamed_type && exchange.decision_count)
            give_part(&exchange);
        go_on(session);
    } else if (exchange.is_first) {
        entry->route->finish(&exchange);
    } else {
        give_last_part(&exchange);
    }
    return !queue->round->pending;
}

void reply_queue_flush(http_session *session, bool is_last, GString *out)
{
    reply_queue *queue = &session->queue;
    if (queue->round->pending)
        return;
    for (const GString *memo = queue->round->memo;
         queue->next_entry < memo->len && !queue->is_cut_short;) {
        memo_entry entry;
        memcpy(&entry, memo->str + queue->next_entry, sizeof entry);
        ration_text bytes = {memo->str + queue->next_entry + sizeof entry, entry.size};
        bool ends = is_last && entry.route && bytes.data + bytes.size == memo->str + memo->len;
        entry.manner.keep_alive &= !ends;
        if (!entry.route)
            text_append_bytes(out, bytes.data, bytes.size);
        else if (!finish(session, &entry, bytes, out))
            return;
        session->closing |= ends;
        queue->next_entry += sizeof entry + entry.size;
        queue->next_decision += entry.decision_count;
    }
    reply_queue_clear(session);
}

void reply_queue_clear(http_session *session)
{
    reply_queue *queue = &session->queue;
    session->context->held_size -= queue->held_size;
    if (queue->body)
        g_string_free(queue->body, TRUE);
    if (queue->job)
        http_job_end(queue->job);
    if (queue->round)
        round_end(queue->round);
    *queue = (reply_queue){0};
}
