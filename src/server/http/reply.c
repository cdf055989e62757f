#include "server/http/reply.h"

#include "util/text/append.h"

#include <locale.h>

request_status http_status_of(const ration_decision *decision)
{
    if (decision->status != RATION_OK)
        return decision->status == RATION_ERROR_MEMORY ? STATUS_UNAVAILABLE : STATUS_BAD_REQUEST;
    if (decision->allowed)
        return STATUS_OK;
    bool is_our_fault =
        decision->reason == RATION_REASON_CAPACITY || decision->reason == RATION_REASON_STORE;
    return is_our_fault ? STATUS_UNAVAILABLE : STATUS_TOO_MANY_REQUESTS;
}

static void refresh_date(http_writer *writer)
{
    time_t now = time(NULL);
    if (now == writer->date_time)
        return;
    writer->date_time = now;
    struct tm parts;
    locale_t english = newlocale(LC_ALL_MASK, "C", NULL);
    strftime_l(writer->date, sizeof writer->date, "%a, %d %b %Y %H:%M:%S GMT",
               gmtime_r(&now, &parts), english);
    freelocale(english);
}

static void append_content_headers(const http_writer *writer, const char *type, GString *out)
{
    if (type) {
        text_append(out, "Content-Type: ");
        text_append(out, type);
        text_append(out, "\r\n");
    }
    text_append(out, "Content-Length: ");
    text_append_number(out, writer->body->len);
    text_append(out, "\r\n");
}

void http_reply_append(http_writer *writer, http_manner manner, request_status status,
                       const char *type, GString *out)
{
    refresh_date(writer);
    text_append(out, "HTTP/1.1 ");
    text_append_number(out, status);
    text_append(out, " ");
    text_append(out, request_status_title(status));
    text_append(out, "\r\nDate: ");
    text_append_bytes(out, writer->date, sizeof writer->date - 1);
    text_append(out, "\r\n");
    append_content_headers(writer, type, out);
    text_append(out, "Cache-Control: no-store\r\n");
    if (!manner.keep_alive)
        text_append(out, "Connection: close\r\n");
    else if (manner.is_http_1_0)
        text_append(out, "Connection: keep-alive\r\n");
    text_append_bytes(out, writer->headers->str, writer->headers->len);
    text_append(out, "\r\n");
    if (!manner.omit_body)
        text_append_bytes(out, writer->body->str, writer->body->len);
    g_string_truncate(writer->body, 0);
    g_string_truncate(writer->headers, 0);
}
