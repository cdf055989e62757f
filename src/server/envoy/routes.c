#include "server/envoy/routes.h"

#include "server/envoy/answer.h"
#include "server/envoy/plan.h"
#include "server/envoy/proto_json.h"
#include "server/http/route.h"
#include "util/text/append.h"

static void serve_json(http_exchange *exchange)
{
    envoy_context *context = exchange->context;
    http_message *message = exchange->message;
    const Rls__Request *request =
        proto_json_read(http_message_content(message), &context->arena, &message->problem);
    ration_text plan;
    if (request && envoy_plan(context, request, exchange->requests, &plan, &message->problem))
        http_answer_when_decided(exchange, plan.data, plan.size);
    else
        http_refuse_for(exchange, &message->problem);
}

static void finish_json(http_exchange *exchange)
{
    ration_decision *decisions[GROUP_COUNT];
    for (size_t i = 0; i < exchange->decision_count; i++)
        decisions[i] = http_decision(exchange, i);
    envoy_verdict verdict;
    request_problem problem;
    if (!envoy_answer(exchange->context, exchange->memo, decisions, &verdict, &problem)) {
        http_refuse_for(exchange, &problem);
        return;
    }
    http_hold_result hold = http_hold(exchange, verdict.delay_us);
    if (hold == HOLD_REFUSED)
        http_refuse(exchange, STATUS_UNAVAILABLE, "too many replies are held for their delay");
    if (hold != HOLD_OVER)
        return;
    proto_json_append(exchange->body, verdict.response);
    text_append(exchange->body, "\n");
    bool allowed = verdict.response->overall_code == RLS__CODE__OK;
    http_answer(exchange, allowed ? STATUS_OK : STATUS_TOO_MANY_REQUESTS, HTTP_JSON_TYPE);
}

static void serve_healthcheck(http_exchange *exchange)
{
    if (exchange->is_draining) {
        http_refuse(exchange, STATUS_UNAVAILABLE, "the server is stopping");
        return;
    }
    text_append(exchange->body, "OK");
    http_answer(exchange, STATUS_OK, "text/plain; charset=utf-8");
}

static const http_route routes[] = {
    {"/json", .methods = METHOD_POST, .access = ACCESS_TOKEN_IF_SET, .serve = serve_json,
     .finish = finish_json},
    {"/healthcheck", .methods = METHOD_GET, .access = ACCESS_ANYONE, .serve = serve_healthcheck},
};

const http_route_table envoy_routes = {routes, G_N_ELEMENTS(routes)};
