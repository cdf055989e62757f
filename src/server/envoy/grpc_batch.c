/* A batch's round is held for the shortest delay among its calls, again and again, so no call
 * waits for another. Later reads make batches of their own. */
#include "server/envoy/answer.h"
#include "server/envoy/grpc_session.h"
#include "server/envoy/plan.h"
#include "server/request/hold_budget.h"
#include "util/text/append.h"

#define MAX_SPARE_BATCHES 1024

static void refuse_for(grpc_stream *stream, const request_problem *problem)
{
    grpc_refuse(stream,
                problem->status == STATUS_FORBIDDEN ? GRPC_PERMISSION_DENIED
                                                    : GRPC_INVALID_ARGUMENT,
                "%s", problem->detail);
}

/* Takes the stream out of `ready`, whatever comes of it. */
static void add_call(grpc_batch *batch, grpc_stream *stream)
{
    const Rls__Request *request = grpc_unpack(stream, &rls__request__descriptor);
    if (!request)
        return;
    decision_round *round = batch->round;
    stream->first_decision = request_list_count(&round->requests);
    ration_text plan;
    request_problem problem;
    if (!envoy_plan(stream->session->context->envoy, request, &round->requests, &plan, &problem)) {
        refuse_for(stream, &problem);
        return;
    }
    stream->decision_count = request_list_count(&round->requests) - stream->first_decision;
    stream->plan_at = round->memo->len;
    stream->plan_size = plan.size;
    text_append_bytes(round->memo, plan.data, plan.size);
    grpc_stream_move(stream, &batch->streams);
}

static void submit(grpc_session *session)
{
    grpc_context *context = session->context;
    GList *spare = g_queue_pop_tail_link(&context->spare_batches);
    grpc_batch *batch = spare ? spare->data : g_new(grpc_batch, 1);
    *batch = (grpc_batch){.round = round_begin(context->envoy->decider), .link.data = batch};
    g_queue_push_tail_link(&session->batches, &batch->link);
    while (session->ready.head)
        add_call(batch, session->ready.head->data);
    batch->call_count = batch->streams.length;
    session->undecided_count += batch->call_count;
    round_submit(batch->round, session->link);
}

/* Leaves the stream in the batch, with its `delay_us`, if that is longer than `waited_us`. */
static void answer(const grpc_batch *batch, grpc_stream *stream, int64_t waited_us)
{
    ration_decision *decisions[GROUP_COUNT];
    for (size_t i = 0; i < stream->decision_count; i++)
        decisions[i] = round_decision(batch->round, stream->first_decision + i);
    ration_text plan = {batch->round->memo->str + stream->plan_at, stream->plan_size};
    envoy_verdict verdict;
    request_problem problem;
    if (!envoy_answer(stream->session->context->envoy, plan, decisions, &verdict, &problem))
        refuse_for(stream, &problem);
    else if (verdict.delay_us <= waited_us)
        grpc_reply(stream, &verdict.response->base);
    else
        stream->delay_us = verdict.delay_us;
}

/* The stream at that link of the batch, if there is one and it is decided. */
static grpc_stream *decided(const grpc_batch *batch, const GList *link)
{
    grpc_stream *stream = link ? link->data : NULL;
    return stream && stream->first_decision + stream->decision_count <= batch->round->decided_count
               ? stream
               : NULL;
}

/* Returns the shortest delay among the decided streams that are left. */
static int64_t answer_due(grpc_batch *batch, int64_t waited_us)
{
    int64_t shortest_us = INT64_MAX;
    grpc_stream *stream;
    for (GList *link = batch->streams.head; (stream = decided(batch, link));) {
        link = link->next;
        if (stream->delay_us <= waited_us)
            answer(batch, stream, waited_us);
        if (stream->queue == &batch->streams)
            shortest_us = MIN(shortest_us, stream->delay_us);
    }
    return shortest_us;
}

static void refuse_held(grpc_batch *batch)
{
    for (grpc_stream *stream; (stream = decided(batch, batch->streams.head));)
        grpc_refuse(stream, GRPC_RESOURCE_EXHAUSTED, "too many replies are held for their delay");
}

/* Calls with a delay keep their decisions, and begin to wait once the last piece is decided. */
static void go_on(grpc_context *context, grpc_batch *batch)
{
    answer_due(batch, 0);
    if (decided(batch, batch->streams.head) &&
        !hold_reserve(batch->round, &batch->held_size, &context->held_size))
        refuse_held(batch);
    const grpc_stream *first = batch->streams.head ? batch->streams.head->data : NULL;
    round_go_on(batch->round,
                MIN(first ? first->first_decision : SIZE_MAX, batch->round->decided_count));
}

static void answer_or_hold(grpc_session *session, grpc_batch *batch)
{
    grpc_context *context = session->context;
    int64_t now_us = g_get_monotonic_time();
    if (!batch->decided_us) {
        batch->decided_us = now_us;
        session->undecided_count -= batch->call_count;
    }
    int64_t waited_us = now_us - batch->decided_us;
    int64_t shortest_us = answer_due(batch, waited_us);
    if (batch->streams.head && !hold_within_budget(batch->round, shortest_us - waited_us,
                                                   &batch->held_size, &context->held_size))
        refuse_held(batch);
}

static void advance(grpc_session *session, grpc_batch *batch)
{
    if (!batch->round->pending && round_is_decided(batch->round))
        answer_or_hold(session, batch);
    else if (!batch->round->pending)
        go_on(session->context, batch);
    /* An undecided batch stays though its calls were reset, to count against the client. */
    if (batch->decided_us && !batch->streams.head)
        grpc_batch_end(session, batch);
}

void grpc_batches_advance(grpc_session *session)
{
    if (session->ready.head)
        submit(session);
    for (GList *link = session->batches.head; link;) {
        grpc_batch *batch = link->data;
        link = link->next;
        advance(session, batch);
    }
}

void grpc_batch_end(grpc_session *session, grpc_batch *batch)
{
    while (batch->streams.head)
        grpc_stream_end(batch->streams.head->data);
    session->context->held_size -= batch->held_size;
    round_end(batch->round);
    g_queue_unlink(&session->batches, &batch->link);
    if (session->context->spare_batches.length < MAX_SPARE_BATCHES)
        g_queue_push_tail_link(&session->context->spare_batches, &batch->link);
    else
        g_free(batch);
}
