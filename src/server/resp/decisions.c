/* The operations of the policy, as RATION.CHECK and its like. */
#include "server/request/fields.h"
#include "server/resp/commands.h"

static int64_t milliseconds(int64_t time_us)
{
    return time_us == RATION_NEVER ? -1 : (time_us + RN_MILLISECOND_US - 1) / RN_MILLISECOND_US;
}

static const char *first_denying_rule(const ration_decision *decision)
{
    for (size_t i = 0; !decision->allowed && i < decision->rule_count; i++) {
        const ration_rule_decision *rule = ration_decision_rule(decision, i);
        if (!rule->allowed && !rule->shadow)
            return rule->name;
    }
    return NULL;
}

void resp_write_decision(GString *out, resp_version version, const ration_decision *decision)
{
    int64_t numbers[] = {decision->allowed,
                         decision->remaining,
                         milliseconds(decision->retry_after_us),
                         milliseconds(decision->reset_after_us),
                         milliseconds(decision->delay_us),
                         decision->degraded};
    text_append(out, "*8\r\n");
    resp_write_integers(out, numbers, G_N_ELEMENTS(numbers));
    resp_write_optional(out, version, first_denying_rule(decision));
    resp_write_optional(out, version, decision->ticket);
}

static void write_reply(const resp_deferred *reply, const decision_round *round, size_t first,
                        GString *out)
{
    ration_decision *decision = round_decision(round, first);
    if (!resp_write_refusal(out, decision))
        resp_write_decision(out, reply->version, decision);
}

void resp_defer_decision(resp_call *call)
{
    resp_defer(call, write_reply, 1, 0);
}

static bool read_request(request_reader *reader, const resp_call *call)
{
    if (!request_begin(reader, call->op))
        return false;
    if (call->argument_count % 2)
        return problem_bad_input(reader->problem,
                                 "names and values must come in pairs, as in: user ann cost 2");
    for (size_t i = 0; i < call->argument_count; i += 2) {
        if (!request_add_pair(reader, call->arguments[i], call->arguments[i + 1]))
            return false;
    }
    return request_end(reader);
}

void resp_decide(resp_call *call)
{
    const resp_settings *settings = &call->context->settings;
    request_problem problem;
    request_reader reader = {.list = call->requests,
                             .problem = &problem,
                             .checks_only = !settings->is_loopback && !settings->token};
    size_t count_before = request_list_count(call->requests);
    if (read_request(&reader, call)) {
        resp_defer_decision(call);
        return;
    }
    request_list_truncate(call->requests, count_before);
    resp_write_error(call->out, "%s %s", problem.status == STATUS_FORBIDDEN ? "NOPERM" : "ERR",
                     problem.detail);
}
