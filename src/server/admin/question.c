#include "server/admin/question.h"

#include "server/envoy/plan.h"
#include "server/envoy/proto_json.h"
#include "server/request/input.h"

static bool read_check(admin_call *call, admin_question *question, request_problem *problem)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    request_reader reader = {.list = &question->list, .scratch = scratch, .problem = problem};
    return request_begin(&reader, RATION_PEEK) && request_read_form(&reader, call->query) &&
           (request_looks_like_json(call->body) ? request_read_json(&reader, call->body)
                                                : request_read_form(&reader, call->body));
}

static bool read_envoy(admin_call *call, const json_t *body, admin_question *question,
                       request_problem *problem)
{
    const json_t *given = json_object_get(body, "envoy");
    if (json_object_size(body) != 1 || !json_is_object(given) || call->query.size)
        return problem_bad_input(problem, "give only \"envoy\", as an object with a domain and "
                                          "descriptors");
    envoy_context *context = question->envoy = envoy_context_new(&call->admin->envoy, NULL);
    g_autofree char *text = json_dumps(given, JSON_COMPACT);
    const Rls__Request *request = proto_json_read(ration_text_of(text), &context->arena, problem);
    ration_text plan;
    return request && envoy_plan(context, request, &question->list, &plan, problem);
}

static bool read_command(admin_call *call, json_t *body, admin_question *question,
                         request_problem *problem)
{
    ration_text line;
    json_int_t database = 0;
    if (json_unpack(body, "{s:s%, s?I !}", "command", &line.data, &line.size, "database",
                    &database) != 0 ||
        database < 0 || database >= RESP_DATABASES || call->query.size)
        return problem_bad_input(
            problem, "give only \"command\", as a string, and perhaps a \"database\" from 0 to %d",
            RESP_DATABASES - 1);
    if (!call->admin->serves_resp)
        return problem_bad_input(problem, "this server does not serve the Redis protocol; ask one "
                                          "that was started with --resp");
    question->resp = resp_context_new(&(resp_settings){.engine = call->admin->engine}, NULL);
    return resp_plan(question->resp, line, (uint8_t)database, &question->list, problem);
}

/* Envoy's refunds come before its check, and it asks nothing if no descriptor has a limit. */
static bool choose_check(admin_question *question, request_problem *problem)
{
    size_t count = request_list_count(&question->list);
    if (count == 0)
        return true;
    const ration_request *last = &request_list_seal(&question->list)[count - 1];
    const ration_direct *directs = request_list_seal_directs(&question->list);
    if (directs)
        question->direct = directs[count - 1];
    else
        question->request = last;
    return last->op != RATION_REFUND ||
           problem_bad_input(problem, "that is a refund, which nothing denies; give a check");
}

bool admin_question_read(admin_call *call, admin_question *question)
{
    request_list_init(&question->list);
    request_problem problem;
    json_t *body =
        request_looks_like_json(call->body) ? request_load_json(call->body, &problem) : NULL;
    if (!json_object_get(body, "envoy") && !json_object_get(body, "command")) {
        json_decref(body); /* a check is parsed again, and two trees are twice the memory */
        body = NULL;
    }
    bool is_read = json_object_get(body, "envoy")     ? read_envoy(call, body, question, &problem)
                   : json_object_get(body, "command") ? read_command(call, body, question, &problem)
                                                      : read_check(call, question, &problem);
    json_decref(body);
    if (is_read && choose_check(question, &problem))
        return true;
    admin_refuse(call, problem.status, "%s", problem.detail);
    return false;
}

void admin_question_clear(admin_question *question)
{
    request_list_destroy(&question->list);
    g_clear_pointer(&question->envoy, envoy_context_free);
    g_clear_pointer(&question->resp, resp_context_free);
}
