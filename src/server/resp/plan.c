/* A command that is read as a client's would be, and not decided. */
#include "server/resp/commands.h"

static void serve_line(resp_call *call, ration_text line)
{
    g_autoptr(GString) text = g_string_new_len(line.data, (gssize)line.size);
    g_string_append(text, "\r\n");
    ration_text input = {text->str, text->len};
    resp_parser parser = {0};
    resp_frame *frame = &call->context->frame;
    resp_outcome outcome = resp_parse(&parser, &input, true, frame);
    const resp_command *command = outcome == RESP_COMPLETE && frame->word_count && !input.size
                                      ? resp_find_command(frame->words[0])
                                      : NULL;
    if (outcome == RESP_BROKEN)
        resp_write_error(call->out, "ERR %s", frame->error);
    else if (!command || (command->serve != resp_throttle && command->serve != resp_take))
        resp_write_error(call->out, "ERR give one CL.THROTTLE or RATION.TAKE command");
    else
        resp_serve(call);
    resp_parser_clear(&parser);
}

bool resp_plan(resp_context *context, ration_text line, uint8_t database, request_list *list,
               request_problem *problem)
{
    decision_round round = {.memo = g_string_truncate(context->scratch, 0)};
    resp_client client = {.database = database, .authenticated = true};
    resp_call call = {.context = context, .client = &client};
    resp_memo_begin(&call, &round);
    call.requests = list;
    size_t count_before = request_list_count(list), error_at = call.out->len + strlen("-ERR ");
    serve_line(&call, line);
    return request_list_count(list) > count_before ||
           problem_bad_input(problem, "%.*s", (int)(call.out->len - error_at - strlen("\r\n")),
                             call.out->str + error_at);
}
