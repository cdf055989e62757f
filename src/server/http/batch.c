/* A plain batch has no memo. That of a separate one is SEPARATE, and then its refusals. */
#include "server/http/batch.h"

#include "core/algorithm/operation.h"
#include "server/http/reply.h"
#include "server/request/answer_json.h"
#include "server/request/json_output.h"
#include "server/request/rate_headers.h"

#include <ration/explain.h>

#define SEPARATE "s"

static bool check_head(http_message *message, bool *is_separate)
{
    *is_separate = rn_text_is(message->query, "separate=true");
    if (message->query.size && !*is_separate && !rn_text_is(message->query, "separate=false"))
        return problem_bad_input(
            &message->problem,
            "a batch takes no query but separate=true; put everything else in its items");
    return !message->headers[HEADER_IDEMPOTENCY_KEY].data ||
           problem_bad_input(&message->problem,
                             "a batch takes no Idempotency-Key; give each item an idempotency_key");
}

void http_batch_serve(http_exchange *exchange, request_reader *reader, ration_text json)
{
    GString *memo = exchange->body; /* which is free until there is an answer */
    bool is_separate;
    bool is_read = check_head(exchange->message, &is_separate);
    if (is_separate)
        text_append(memo, SEPARATE);
    if (is_read && request_read_batch(reader, json, is_separate ? memo : NULL))
        http_answer_when_decided(exchange, memo->str, memo->len);
    else
        http_refuse_for(exchange, reader->problem);
    g_string_truncate(memo, 0);
}

/* The last of the denying rules whose wait is the decision's; `rule_count` if none denies. */
static size_t find_longest_denial(const ration_decision *decision)
{
    size_t found = decision->rule_count;
    uint64_t longest_us = 0; /* as unsigned, RATION_NEVER is the longest wait */
    for (size_t i = 0; i < decision->rule_count; i++) {
        const ration_rule_decision *rule = ration_decision_rule(decision, i);
        if (rule->allowed || rule->shadow || (uint64_t)rule->retry_after_us < longest_us)
            continue;
        longest_us = (uint64_t)rule->retry_after_us;
        found = i;
    }
    return found;
}

static void append_inputs(GString *out, ration_decision *decision)
{
    const char *names[RATION_MAX_ATTRIBUTES];
    size_t count = ration_decision_inputs(decision, find_longest_denial(decision), names);
    text_append(out, ",\"denied_on\":[");
    for (size_t i = 0; i < count; i++) {
        text_append(out, i ? "," : "");
        text_append_json(out, names[i]);
    }
    text_append(out, "]");
}

static void append_answer(http_exchange *exchange, size_t index)
{
    GString *out = exchange->body;
    ration_decision *decision = http_decision(exchange, index);
    if (decision->status != RATION_OK) {
        problem_append_json(out, http_status_of(decision), ration_decision_message(decision));
        return;
    }
    answer_json_append(out, decision);
    if (!exchange->memo.size || !rn_may_deny(http_decision_op(exchange, index)))
        return;
    g_string_truncate(out, out->len - strlen("}"));
    if (!decision->allowed) {
        text_append(out, ",\"status\":");
        text_append_number(out, http_status_of(decision));
        append_inputs(out, decision);
    }
    text_append(out, ",\"headers\":");
    rate_headers_append_json(out, decision, exchange->settings->legacy_headers);
    text_append(out, "}");
}

/* Takes the refusals that come before the decision at `place`, and appends those right before it,
 * each with a comma after it. */
static void append_refusals(GString *out, ration_text *refusals, size_t place)
{
    for (request_refusal next; refusals->size;) {
        memcpy(&next, refusals->data, sizeof next);
        if (next.read_count > place)
            return;
        if (next.read_count == place) {
            text_append_bytes(out, refusals->data + sizeof next, next.size);
            text_append(out, ",");
        }
        *refusals = rn_text_after(*refusals, sizeof next + next.size);
    }
}

void http_batch_finish(http_exchange *exchange)
{
    GString *body = exchange->body;
    ration_text refusals = rn_text_after(exchange->memo, exchange->memo.size > 0);
    size_t place = exchange->earlier_count;
    text_append(body, exchange->is_first ? "[" : ",");
    for (size_t i = 0; i < exchange->decision_count; i++) {
        append_refusals(body, &refusals, place++);
        append_answer(exchange, i);
        text_append(body, ",");
    }
    if (exchange->is_last)
        append_refusals(body, &refusals, place);
    if (body->str[body->len - 1] == ',')
        g_string_truncate(body, body->len - 1);
    if (!exchange->is_last)
        return;
    text_append(body, "]\n");
    http_answer(exchange, STATUS_OK, HTTP_JSON_TYPE);
}
