#include "server/http/api.h"

#include "core/algorithm/operation.h"
#include "server/http/batch.h"
#include "server/http/health.h"
#include "server/http/proxy_auth.h"
#include "server/http/reply.h"
#include "server/request/answer_json.h"
#include "server/request/fields.h"
#include "server/request/limits_json.h"
#include "server/request/rate_headers.h"
#include "util/text/append.h"

extern const char openapi_json[]; /* the build makes it from openapi.json */

typedef enum body_syntax {
    BODY_REFUSED,
    BODY_FORM,
    BODY_JSON
} body_syntax;

static body_syntax syntax_of(http_message *message, ration_text body)
{
    ration_text encoding = message->headers[HEADER_CONTENT_ENCODING];
    if (encoding.size && !rn_text_spells(encoding, "identity")) {
        problem_set(&message->problem, STATUS_UNSUPPORTED_MEDIA_TYPE,
                    "Content-Encoding %s is not read; send the body uncompressed",
                    rn_quote(encoding).text);
        return BODY_REFUSED;
    }
    ration_text parameters = message->headers[HEADER_CONTENT_TYPE];
    ration_text type = rn_text_trim(text_cut(&parameters, ';'));
    if (rn_text_spells(type, "application/json"))
        return BODY_JSON;
    /* curl -d labels everything as a form. */
    if (!type.size || rn_text_spells(type, "application/x-www-form-urlencoded"))
        return request_looks_like_json(body) ? BODY_JSON : BODY_FORM;
    problem_set(&message->problem, STATUS_UNSUPPORTED_MEDIA_TYPE,
                "Content-Type %s is not read; use application/json or "
                "application/x-www-form-urlencoded",
                rn_quote(type).text);
    return BODY_REFUSED;
}

static request_reader reader_for(const http_exchange *exchange)
{
    return (request_reader){.list = exchange->requests,
                            .scratch = exchange->scratch,
                            .problem = &exchange->message->problem,
                            .checks_only =
                                !exchange->settings->is_loopback && !exchange->settings->token};
}

static bool read_body(request_reader *reader, http_message *message)
{
    ration_text body = http_message_content(message);
    if (!body.size)
        return true;
    body_syntax syntax = syntax_of(message, body);
    return syntax == BODY_JSON ? request_read_json(reader, body)
                               : syntax == BODY_FORM && request_read_form(reader, body);
}

static bool read_headers(request_reader *reader, const http_message *message)
{
    ration_text key = message->headers[HEADER_IDEMPOTENCY_KEY];
    return !key.data || request_add_pair(reader, ration_text_of("idempotency_key"), key);
}

static void decide_if(http_exchange *exchange, bool is_read)
{
    if (is_read)
        http_answer_when_decided(exchange, NULL, 0);
    else
        http_refuse_for(exchange, &exchange->message->problem);
}

static void serve_decision(http_exchange *exchange)
{
    request_reader reader = reader_for(exchange);
    decide_if(exchange, request_begin(&reader, *(const ration_op *)exchange->route->data) &&
                            read_headers(&reader, exchange->message) &&
                            request_read_form(&reader, exchange->message->query) &&
                            read_body(&reader, exchange->message) && request_end(&reader));
}

static void serve_batch(http_exchange *exchange)
{
    request_reader reader = reader_for(exchange);
    ration_text body = http_message_content(exchange->message);
    if (syntax_of(exchange->message, body) == BODY_REFUSED)
        http_refuse_for(exchange, reader.problem);
    else
        http_batch_serve(exchange, &reader, body);
}

static void answer_json(http_exchange *exchange, request_status status)
{
    text_append(exchange->body, "\n");
    http_answer(exchange, status, HTTP_JSON_TYPE);
}

static void finish_decision(http_exchange *exchange)
{
    ration_decision *decision = http_decision(exchange, 0);
    request_status status = http_status_of(decision);
    if (decision->status != RATION_OK) {
        http_refuse(exchange, status, "%s", ration_decision_message(decision));
        return;
    }
    answer_json_append(exchange->body, decision);
    rate_headers_append(exchange->headers, decision, exchange->settings->legacy_headers);
    const rn_operation *operation = &rn_operations[http_decision_op(exchange, 0)];
    answer_json(exchange, operation->may_deny && operation->changes_use ? status : STATUS_OK);
}

typedef struct limits_job {
    const http_settings *settings;
    GString *json;
} limits_job;

static void write_limits(void *data)
{
    limits_job *job = data;
    limits_json_append_in_force(job->json, job->settings->engine, job->settings->all_shadow);
}

static void free_limits_job(void *job)
{
    g_string_free(((limits_job *)job)->json, TRUE);
    g_free(job);
}

/* Off this thread, as the largest policy takes a tenth of a second. */
static void serve_limits(http_exchange *exchange)
{
    limits_job *job = g_new(limits_job, 1);
    *job = (limits_job){exchange->settings, g_string_new(NULL)};
    http_answer_after(exchange, write_limits, job, free_limits_job);
}

static void finish_limits(http_exchange *exchange)
{
    const GString *json = ((const limits_job *)exchange->job)->json;
    text_append_bytes(exchange->body, json->str, json->len);
    answer_json(exchange, STATUS_OK);
}

static void serve_description(http_exchange *exchange)
{
    text_append(exchange->body, openapi_json);
    http_answer(exchange, STATUS_OK, HTTP_JSON_TYPE);
}

#define PROXY_AUTH(route_path, route_serve, route_finish)                                          \
    {                                                                                              \
        .path = (route_path), .methods = METHOD_ANY, .access = ACCESS_TOKEN_IF_SET,                \
        .is_for_proxies = true, .serve = (route_serve), .finish = (route_finish)                   \
    }

#define FIRST_OPERATION_ROUTE 2

static http_route routes[] = {
    PROXY_AUTH("/v1/auth", proxy_auth_serve, proxy_auth_finish),
    PROXY_AUTH("/v1/auth/nginx", proxy_auth_serve_nginx, proxy_auth_finish_nginx),
    [FIRST_OPERATION_ROUTE +
        RN_OPERATION_COUNT] = {"/v1/batch", .methods = METHOD_POST, .access = ACCESS_TOKEN_IF_SET,
                               .streamed_type = HTTP_JSON_TYPE, .serve = serve_batch,
                               .finish = http_batch_finish},
    {"/v1/limits", .methods = METHOD_GET, .access = ACCESS_LOOPBACK_OR_TOKEN, .serve = serve_limits,
     .finish = finish_limits},
    {"/v1/openapi.json", .methods = METHOD_GET, .access = ACCESS_ANYONE,
     .serve = serve_description},
    {"/healthz", .methods = METHOD_GET, .access = ACCESS_ANYONE, .serve = http_serve_health},
    {"/readyz", .methods = METHOD_GET, .access = ACCESS_ANYONE, .serve = http_serve_readiness},
};

/* Fills the gap in `routes` before any thread starts. What may be done off loopback is settled for
 * each request, as it is in a batch. */
__attribute__((constructor)) static void add_operation_routes(void)
{
    static struct {
        ration_op op;
        char path[32];
    } kept[RN_OPERATION_COUNT];
    for (ration_op op = 0; op < RN_OPERATION_COUNT; op++) {
        const rn_operation *operation = &rn_operations[op];
        bool only_asks = operation->may_deny && !operation->changes_use;
        kept[op].op = op;
        g_snprintf(kept[op].path, sizeof kept[op].path, "/v1/%s", operation->name);
        routes[FIRST_OPERATION_ROUTE + op] =
            (http_route){.path = kept[op].path,
                         .methods = only_asks ? METHOD_GET | METHOD_POST : METHOD_POST,
                         .access = ACCESS_TOKEN_IF_SET,
                         .serve = serve_decision,
                         .finish = finish_decision,
                         .data = &kept[op].op};
    }
}

const http_route_table http_api = {routes, G_N_ELEMENTS(routes)};
