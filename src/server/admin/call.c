#include "server/admin/call.h"

#include "server/request/json_output.h"
#include "server/request/pairs.h"

static void run(void *job)
{
    admin_call *call = job;
    json_t *reply = call->handler(call);
    if (!reply)
        return;
    json_dump_callback(reply, text_append_piece, call->output,
                       JSON_COMPACT | JSON_REAL_PRECISION(15));
    text_append(call->output, "\n");
    json_decref(reply);
}

static void free_call(void *job)
{
    admin_call *call = job;
    g_string_chunk_free(call->texts);
    g_string_free(call->output, TRUE);
    g_free(call);
}

static ration_text keep(admin_call *call, ration_text text)
{
    const char *data = text.size ? text.data : "";
    return (ration_text){g_string_chunk_insert_len(call->texts, data, (gssize)text.size),
                         text.size};
}

const char *admin_parameter(admin_call *call, const char *name)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    ration_text value = pairs_find_parameter(call->query, name, scratch);
    return value.size ? keep(call, value).data : NULL;
}

size_t admin_only_limit(admin_call *call, size_t usual, size_t most)
{
    static const char name[] = "limit=";
    const char *query = call->query.data;
    guint64 limit = usual;
    if (!*query || (g_str_has_prefix(query, name) &&
                    g_ascii_string_to_unsigned(query + strlen(name), 10, 1, most, &limit, NULL)))
        return limit;
    admin_refuse(call, STATUS_BAD_REQUEST, "the query may only be limit=N, from 1 to %zu", most);
    return 0;
}

bool admin_has_csv(const http_message *message)
{
    ration_text parameters = message->headers[HEADER_CONTENT_TYPE];
    return rn_text_spells(rn_text_trim(text_cut(&parameters, ';')), "text/csv");
}

void admin_call_serve(http_exchange *exchange)
{
    admin_call_start(exchange, *(admin_handler *const *)exchange->route->data);
}

void admin_call_start(http_exchange *exchange, admin_handler *handler)
{
    const http_message *message = exchange->message;
    admin_call *call = g_new(admin_call, 1);
    *call = (admin_call){.admin = exchange->context,
                         .status = STATUS_OK,
                         .content_type = HTTP_JSON_TYPE,
                         .output = g_string_new(NULL),
                         .handler = handler,
                         .texts = g_string_chunk_new(256)};
    call->rest = keep(call, rn_text_after(message->path, strlen(exchange->route->path)));
    call->query = keep(call, message->query);
    call->body = keep(call, admin_has_csv(message) ? text_of_buffer(message->body)
                                                   : http_message_content(message));
    http_answer_after(exchange, run, call, free_call);
}

void admin_call_finish(http_exchange *exchange)
{
    const admin_call *call = exchange->job;
    text_append_bytes(exchange->body, call->output->str, call->output->len);
    http_answer(exchange, call->status, call->content_type);
}

json_t *admin_refuse(admin_call *call, request_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *detail = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    call->status = status;
    call->content_type = HTTP_PROBLEM_TYPE;
    problem_append_json(call->output, status, g_strchomp(detail));
    text_append(call->output, "\n");
    return NULL;
}

json_t *admin_refuse_part(admin_call *call, const char *field, size_t index, const char *cause)
{
    admin_refuse(call, STATUS_BAD_REQUEST, "%ss[%zu]: %s", field, index, cause);
    json_t *problem = json_loads(call->output->str, 0, NULL);
    json_object_set_new(problem, field, admin_count(index));
    json_dump_callback(problem, text_append_piece, g_string_truncate(call->output, 0),
                       JSON_COMPACT);
    text_append(call->output, "\n");
    json_decref(problem);
    return NULL;
}

json_t *admin_fail(admin_call *call, ration_status status, char *error)
{
    g_autofree char *cause = error;
    return admin_refuse(call,
                        status == RATION_ERROR_REQUEST     ? STATUS_BAD_REQUEST
                        : status == RATION_ERROR_NOT_FOUND ? STATUS_NOT_FOUND
                        : status == RATION_ERROR_FULL      ? STATUS_CONFLICT
                                                           : STATUS_UNAVAILABLE,
                        "%s", cause);
}

json_t *admin_time(int64_t time_us)
{
    int64_t time_ms = time_us / RN_MILLISECOND_US;
    return json_real((double)time_ms / 1000);
}

json_t *admin_engine_time(const admin_call *call, int64_t time_us)
{
    return admin_time(time_us + ration_engine_skew_ns(call->admin->engine) / 1000);
}

json_t *admin_wait(int64_t wait_us)
{
    return wait_us == RATION_NEVER ? json_null() : json_of_seconds(wait_us);
}

json_t *admin_take_text(char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    g_free(text);
    return valid ? json_string(valid) : json_null();
}
