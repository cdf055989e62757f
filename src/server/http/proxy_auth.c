#include "server/http/proxy_auth.h"

#include "server/http/forwarded.h"
#include "server/http/reply.h"
#include "server/request/rate_headers.h"
#include "util/text/append.h"

/* nginx refuses a reply with more than 4 KiB of headers. */
#define MAX_MESSAGE_HEADER_SIZE 1024

typedef void deny_fn(http_exchange *exchange, request_status status, ration_reason reason,
                     const char *message);

/* False leaves the refusal to the caller. */
static bool decide(http_exchange *exchange)
{
    ration_policy *policy = ration_engine_policy(exchange->settings->engine);
    bool is_read = forwarded_read(exchange, policy);
    ration_policy_free(policy);
    if (is_read)
        http_answer_when_decided(exchange, NULL, 0);
    return is_read;
}

static void deny_for_end_user(http_exchange *exchange, request_status status,
                              ration_reason reason G_GNUC_UNUSED, const char *message)
{
    problem_append_json(exchange->body, status, message);
    text_append(exchange->body, "\n");
    http_answer(exchange, status, HTTP_PROBLEM_TYPE);
}

/* On one line, and cut between characters. */
static void append_message_header(GString *out, const char *text)
{
    const char *end;
    g_utf8_validate_len(text, strnlen(text, MAX_MESSAGE_HEADER_SIZE), &end);
    text_append(out, "Ration-Message: ");
    size_t start = out->len;
    text_append_bytes(out, text, (size_t)(end - text));
    for (char *at = out->str + start; *at; at++) {
        if (g_ascii_iscntrl(*at))
            *at = ' ';
    }
    text_append(out, "\r\n");
}

static void deny_for_nginx(http_exchange *exchange, request_status status G_GNUC_UNUSED,
                           ration_reason reason, const char *message)
{
    text_append(exchange->headers, "Ration-Reason: ");
    text_append(exchange->headers, ration_reason_name(reason));
    text_append(exchange->headers, "\r\n");
    append_message_header(exchange->headers, message);
    http_answer(exchange, STATUS_FORBIDDEN, NULL);
}

static void finish(http_exchange *exchange, deny_fn *deny)
{
    ration_decision *decision = http_decision(exchange, 0);
    if (decision->status != RATION_OK) {
        http_refuse(exchange, http_status_of(decision), "%s", ration_decision_message(decision));
        return;
    }
    http_hold_result hold = http_hold(exchange, decision->delay_us);
    if (hold == HOLD_BEGUN)
        return;
    if (hold == HOLD_REFUSED) {
        text_append(exchange->headers, "Retry-After: 1\r\n");
        deny(exchange, STATUS_UNAVAILABLE, RATION_REASON_CAPACITY,
             "Too many requests are waiting. Try again later.");
        return;
    }
    rate_headers_append(exchange->headers, decision, exchange->settings->legacy_headers);
    if (decision->degraded)
        text_append(exchange->headers, "Ration-Degraded: 1\r\n");
    if (decision->allowed)
        http_answer(exchange, STATUS_OK, NULL);
    else
        deny(exchange, http_status_of(decision), decision->reason,
             ration_decision_message(decision));
}

void proxy_auth_serve(http_exchange *exchange)
{
    if (!decide(exchange))
        http_refuse_for(exchange, &exchange->message->problem);
}

void proxy_auth_serve_nginx(http_exchange *exchange)
{
    if (decide(exchange))
        return;
    append_message_header(exchange->headers, exchange->message->problem.detail);
    http_refuse_for(exchange, &exchange->message->problem);
}

void proxy_auth_finish(http_exchange *exchange)
{
    finish(exchange, deny_for_end_user);
}

void proxy_auth_finish_nginx(http_exchange *exchange)
{
    finish(exchange, deny_for_nginx);
}
