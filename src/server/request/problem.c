#include "server/request/problem.h"

#include "server/request/json_output.h"

const char *request_status_title(request_status status)
{
    static const struct {
        request_status status;
        const char *title;
    } titles[] = {
        {STATUS_OK, "OK"},
        {STATUS_TOO_MANY_REQUESTS, "Too Many Requests"},
        {STATUS_BAD_REQUEST, "Bad Request"},
        {STATUS_UNAUTHORIZED, "Unauthorized"},
        {STATUS_FORBIDDEN, "Forbidden"},
        {STATUS_NOT_FOUND, "Not Found"},
        {STATUS_METHOD_NOT_ALLOWED, "Method Not Allowed"},
        {STATUS_REQUEST_TIMEOUT, "Request Timeout"},
        {STATUS_CONFLICT, "Conflict"},
        {STATUS_CONTENT_TOO_LARGE, "Content Too Large"},
        {STATUS_URI_TOO_LONG, "URI Too Long"},
        {STATUS_UNSUPPORTED_MEDIA_TYPE, "Unsupported Media Type"},
        {STATUS_EXPECTATION_FAILED, "Expectation Failed"},
        {STATUS_UNPROCESSABLE, "Unprocessable Content"},
        {STATUS_HEADERS_TOO_LARGE, "Request Header Fields Too Large"},
        {STATUS_UNAVAILABLE, "Service Unavailable"},
        {STATUS_VERSION_NOT_SUPPORTED, "HTTP Version Not Supported"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++) {
        if (titles[i].status == status)
            return titles[i].title;
    }
    return "";
}

bool problem_set(request_problem *problem, request_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(problem->detail, sizeof problem->detail, format, arguments);
    va_end(arguments);
    problem->status = status;
    return false;
}

void problem_append_json(GString *out, request_status status, const char *detail)
{
    text_append(out, "{\"type\":\"about:blank\",\"title\":\"");
    text_append(out, request_status_title(status));
    text_append(out, "\",\"status\":");
    text_append_number(out, status);
    text_append(out, ",\"detail\":");
    text_append_json(out, detail);
    text_append(out, "}");
}
