#include "server/http/reply.h"

#include "util/text/append.h"

#include <locale.h>

request_status http_status_of(const ration_decision *decision)
{
    if (decision->status == RATION_ERROR_MEMORY || decision->status == RATION_ERROR_STORE)
        return STATUS_UNAVAILABLE;
    if (decision->status != RATION_OK)
        return STATUS_BAD_REQUEST;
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

static void append_head(http_writer *writer, http_manner manner, request_status status,
                        const char *type, bool has_length, GString *out)
{
    refresh_date(writer);
    if (status == STATUS_OK) {
        text_append(out, "HTTP/1.1 200 OK");
    } else {
        text_append(out, "HTTP/1.1 ");
        text_append_number(out, status);
        text_append(out, " ");
        text_append(out, request_status_title(status));
    }
    text_append(out, "\r\nDate: ");
    text_append_bytes(out, writer->date, sizeof writer->date - 1);
    text_append(out, "\r\n");
    if (type) {
        text_append(out, "Content-Type: ");
        text_append(out, type);
        text_append(out, "\r\n");
    }
    if (has_length) {
        text_append(out, "Content-Length: ");
        text_append_number(out, writer->body->len);
        text_append(out, "\r\n");
    } else if (!manner.is_http_1_0) {
        text_append(out, "Transfer-Encoding: chunked\r\n");
    }
    text_append(out, "Cache-Control: no-store\r\n");
    if (!manner.keep_alive)
        text_append(out, "Connection: close\r\n");
    else if (manner.is_http_1_0)
        text_append(out, "Connection: keep-alive\r\n");
    text_append_bytes(out, writer->headers->str, writer->headers->len);
    text_append(out, "\r\n");
    text_clear(writer->headers);
}

void http_reply_append(http_writer *writer, http_manner manner, request_status status,
                       const char *type, GString *out)
{
    append_head(writer, manner, status, type, true, out);
    if (!manner.omit_body)
        text_append_bytes(out, writer->body->str, writer->body->len);
    text_clear(writer->body);
}

void http_reply_begin(http_writer *writer, http_manner manner, const char *type, GString *out)
{
    manner.keep_alive &= !manner.is_http_1_0;
    append_head(writer, manner, STATUS_OK, type, false, out);
}

void http_reply_append_part(http_manner manner, GString *body, bool is_last, GString *out)
{
    bool is_chunk = !manner.is_http_1_0 && body->len;
    if (is_chunk)
        g_string_append_printf(out, "%zx\r\n", body->len);
    text_append_bytes(out, body->str, body->len);
    if (is_chunk)
        text_append(out, "\r\n");
    if (is_last && !manner.is_http_1_0)
        text_append(out, "0\r\n\r\n");
    g_string_truncate(body, 0);
}
