#include "server/envoy/answer.h"

#include "server/request/rate_headers.h"
#include "util/text/text.h"

/* A plan by the config, with its decisions. */
typedef struct outcome {
    const envoy_slot *slots, *end;
    const char *texts;
    const ration_decision *decisions[GROUP_COUNT]; /* NULL for a group that is not used */
} outcome;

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

static const ration_rule_decision *rule_of(const outcome *self, const envoy_slot *slot)
{
    return ration_decision_rule(self->decisions[slot->group], slot->rule);
}

/* If every quota is over, the one that frees up first. */
static const ration_rule_decision *denying_quota(const outcome *self)
{
    const ration_rule_decision *first = NULL;
    for (const envoy_slot *slot = self->slots; slot < self->end; slot++) {
        if (slot->kind != SLOT_COUNTED || !slot->is_quota)
            continue;
        const ration_rule_decision *rule = rule_of(self, slot);
        if (rule->allowed)
            return NULL;
        /* As unsigned, RATION_NEVER is the longest wait. */
        if (!first || (uint64_t)rule->retry_after_us < (uint64_t)first->retry_after_us)
            first = rule;
    }
    return first;
}

static bool denies(const ration_decision *decision)
{
    return decision && !decision->allowed;
}

/* The decision that has the most to tell a client, or NULL. */
static const ration_decision *leading_decision(const outcome *self)
{
    const ration_decision *peek = self->decisions[GROUP_PEEK];
    const ration_decision *check = self->decisions[GROUP_CHECK];
    bool peek_waits_longer =
        peek && check && (uint64_t)peek->retry_after_us > (uint64_t)check->retry_after_us;
    return !check || peek_waits_longer ? peek : check;
}

static void fill_statuses(envoy_context *context, const outcome *self)
{
    for (const envoy_slot *slot = self->slots; slot < self->end; slot++) {
        envoy_status_parts *parts = begin_status(context, (size_t)(slot - self->slots));
        if (slot->kind == SLOT_UNLIMITED)
            parts->status.limit_remaining = UINT32_MAX;
        if (slot->kind < SLOT_COUNTED)
            continue;
        const ration_rule_decision *rule = rule_of(self, slot);
        describe(parts, rule, slot->unit, self->texts + slot->name_at);
        parts->status.code = code_of(rule->allowed || (rule->shadow && !slot->is_quota));
    }
}

static void restore_remaining(envoy_context *context, const outcome *self,
                              const envoy_slot *refunded)
{
    for (const envoy_slot *slot = refunded; slot < self->end; slot++) {
        if (slot->kind >= SLOT_COUNTED && slot->group == GROUP_CHECK &&
            slot->rule == refunded->rule)
            context->statuses[slot - self->slots]->limit_remaining += refunded->direct.cost;
    }
}

/* For a denial that the check could not know of: by a peek, or by all quotas together. Nobody
 * waits for the refund, which the store takes before any later request. */
static void take_back(envoy_context *context, const outcome *self)
{
    decision_round *round = round_begin(context->decider);
    for (const envoy_slot *slot = self->slots; slot < self->end; slot++) {
        if (slot->kind != SLOT_COUNTED || slot->group != GROUP_CHECK ||
            !rule_of(self, slot)->allowed)
            continue;
        if (!request_list_count(&round->requests))
            request_list_add(&round->requests, RATION_REFUND);
        rn_direct direct = slot->direct;
        direct.key.data = self->texts + slot->key_at;
        request_list_add_direct(&round->requests, &direct);
        restore_remaining(context, self, slot);
    }
    round_submit(round, (net_link){0});
    round_end(round);
}

static int64_t answer_by_config(envoy_context *context, const outcome *self)
{
    const ration_decision *check = self->decisions[GROUP_CHECK];
    const ration_decision *leading = leading_decision(self);
    const ration_rule_decision *quota = denying_quota(self);
    bool allowed = !quota && !denies(check) && !denies(self->decisions[GROUP_PEEK]);
    context->response.overall_code = code_of(allowed);
    fill_statuses(context, self);
    if (!allowed && check && check->allowed)
        take_back(context, self);

    /* A decision's own headers leave out shadows, which is what quotas are to the engine. */
    if (quota && (uint64_t)quota->retry_after_us > (uint64_t)leading->retry_after_us)
        rate_headers_append_denial(context->header_lines, quota);
    else if (leading)
        rate_headers_append(context->header_lines, leading, context->settings.legacy_headers);
    return allowed && check ? check->delay_us : 0;
}

static outcome read_plan(envoy_context *context, ration_text rest,
                         ration_decision *const *decisions)
{
    size_t count = context->head.descriptor_count;
    memcpy(context->slots, rest.data, count * sizeof(envoy_slot));
    outcome read = {.slots = context->slots,
                    .end = context->slots + count,
                    .texts = rest.data + count * sizeof(envoy_slot)};
    for (envoy_group group = 0; group < GROUP_COUNT; group++) {
        if (context->head.rule_counts[group])
            read.decisions[group] = *decisions++;
    }
    return read;
}

bool envoy_answer(envoy_context *context, ration_text plan, ration_decision *const *decisions,
                  envoy_verdict *verdict, http_problem *problem)
{
    memcpy(&context->head, plan.data, sizeof context->head);
    context->response = (Rls__Response)RLS__RESPONSE__INIT;
    context->response.statuses = context->statuses;
    context->response.n_statuses = context->head.descriptor_count;
    g_string_truncate(context->header_lines, 0);

    if (!context->head.is_native) {
        outcome decided = read_plan(context, rn_text_after(plan, sizeof context->head), decisions);
        verdict->delay_us = answer_by_config(context, &decided);
    } else if (decisions[0]->status == RATION_OK) {
        verdict->delay_us = answer_natively(context, decisions[0]);
    } else {
        return problem_bad_input(problem, "%s", ration_decision_message(decisions[0]));
    }
    list_headers(context);
    verdict->response = &context->response;
    return true;
}
