#include "server/envoy/answer.h"

#include "server/request/rate_headers.h"
#include "util/text/text.h"

static Rls__Code code_of(bool allowed)
{
    return allowed ? RLS__CODE__OK : RLS__CODE__OVER_LIMIT;
}

static envoy_status_parts *begin_status(envoy_context *context, size_t index)
{
    envoy_status_parts *parts = &context->status_parts[index];
    parts->status = (Rls__Status)RLS__STATUS__INIT;
    parts->status.code = RLS__CODE__OK;
    context->statuses[index] = &parts->status;
    return parts;
}

/* Without a unit, or with a count that the field cannot hold, there is no `current_limit`. */
static void describe(envoy_status_parts *parts, const ration_rule_decision *rule, unsigned unit,
                     const char *name)
{
    parts->limit = (Rls__Limit)RLS__LIMIT__INIT;
    parts->limit.requests_per_unit = (uint32_t)rule->limit;
    parts->limit.unit = unit;
    parts->limit.name = (char *)name;
    parts->until_reset = (Rls__Duration)RLS__DURATION__INIT;
    parts->until_reset.seconds = rate_whole_seconds(rule->reset_after_us);
    parts->status.current_limit = unit && rule->limit <= UINT32_MAX ? &parts->limit : NULL;
    parts->status.limit_remaining = (uint32_t)MIN(rule->remaining, UINT32_MAX);
    parts->status.duration_until_reset = &parts->until_reset;
}

/* Cuts `header_lines` into names and values, in place. */
static void list_headers(envoy_context *context)
{
    size_t count = 0;
    for (char *line = context->header_lines->str; *line && count < ENVOY_MAX_HEADERS; count++) {
        char *colon = strchr(line, ':');
        char *end = strchr(colon, '\r');
        *colon = *end = '\0';
        Rls__Header *header = context->headers[count] = &context->header_parts[count];
        *header = (Rls__Header)RLS__HEADER__INIT;
        header->key = line;
        header->value = colon + strlen(": ");
        line = end + strlen("\r\n");
    }
    context->response.response_headers_to_add = context->headers;
    context->response.n_response_headers_to_add = count;
}

/* ---- By the policy ---- */

static const ration_rule_decision *tightest_rule(const ration_decision *decision)
{
    const ration_rule_decision *tightest = NULL;
    for (size_t i = 0; i < decision->rule_count; i++) {
        const ration_rule_decision *rule = ration_decision_rule(decision, i);
        if (!rule->shadow && rule->allowed == decision->allowed &&
            (!tightest || rule->remaining < tightest->remaining))
            tightest = rule;
    }
    return tightest;
}

static int64_t answer_natively(envoy_context *context, ration_decision *decision)
{
    static Rls__Header degraded = {PROTOBUF_C_MESSAGE_INIT(&rls__header__descriptor),
                                   "Ration-Degraded", "1"};
    static Rls__Header *degraded_list[] = {&degraded};

    Rls__Response *response = &context->response;
    envoy_status_parts *parts = begin_status(context, 0);
    const ration_rule_decision *rule = tightest_rule(decision);
    if (rule)
        describe(parts, rule, envoy_unit_lasting(rule->period_us), rule->name);
    response->overall_code = parts->status.code = code_of(decision->allowed);
    for (size_t i = 1; i < response->n_statuses; i++)
        context->statuses[i] = &parts->status;

    const char *message = ration_decision_message(decision);
    if (message)
        response->raw_body = (ProtobufCBinaryData){strlen(message), (uint8_t *)message};
    response->request_headers_to_add = degraded_list;
    response->n_request_headers_to_add = decision->degraded;
    rate_headers_append(context->header_lines, decision, context->settings.legacy_headers);
    return decision->delay_us;
}

/* ---- By the config ---- */

/* A quota that is over says so, though another lets the request pass. */
static bool is_over(const envoy_item *item, const ration_rule_decision *rule, bool all_shadow)
{
    if (item->direct.shadow || all_shadow)
        return false;
    return !rule->allowed && !(item->direct.peeks && rule->remaining > 0);
}

static void fill_status(envoy_context *context, size_t index, const char *texts,
                        ration_decision *const *by_group)
{
    const envoy_item *item = &context->items[index];
    envoy_status_parts *parts = begin_status(context, index);
    if (item->kind == ITEM_UNLIMITED)
        parts->status.limit_remaining = UINT32_MAX;
    if (item->kind == ITEM_UNLIMITED || item->kind == ITEM_UNMATCHED)
        return;
    const ration_rule_decision *rule = ration_decision_rule(by_group[item->group], item->rule);
    describe(parts, rule, item->unit, texts + item->name_at);
    parts->status.code = code_of(!is_over(item, rule, context->settings.all_shadow));
}

static int64_t answer_by_config(envoy_context *context, ration_text plan,
                                ration_decision *const *decisions)
{
    ration_decision *by_group[GROUP_COUNT];
    for (envoy_group group = 0; group < GROUP_COUNT; group++)
        by_group[group] = context->head.rule_counts[group] ? *decisions++ : NULL;
    size_t count = context->head.descriptor_count;
    memcpy(context->items, plan.data, count * sizeof(envoy_item));
    for (size_t i = 0; i < count; i++)
        fill_status(context, i, plan.data + count * sizeof(envoy_item), by_group);

    const ration_decision *check = by_group[GROUP_CHECK];
    context->response.overall_code = code_of(!check || check->allowed);
    if (!check)
        return 0;
    rate_headers_append(context->header_lines, check, context->settings.legacy_headers);
    return check->delay_us;
}

bool envoy_answer(envoy_context *context, ration_text plan, ration_decision *const *decisions,
                  envoy_verdict *verdict, request_problem *problem)
{
    memcpy(&context->head, plan.data, sizeof context->head);
    context->response = (Rls__Response)RLS__RESPONSE__INIT;
    context->response.statuses = context->statuses;
    context->response.n_statuses = context->head.descriptor_count;
    g_string_truncate(context->header_lines, 0);

    if (!context->head.is_native) {
        verdict->delay_us =
            answer_by_config(context, rn_text_after(plan, sizeof context->head), decisions);
    } else if (decisions[0]->status == RATION_OK) {
        verdict->delay_us = answer_natively(context, decisions[0]);
    } else {
        return problem_bad_input(problem, "%s", ration_decision_message(decisions[0]));
    }
    list_headers(context);
    verdict->response = &context->response;
    return true;
}
