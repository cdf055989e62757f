#include "tools/client/http.h"

#include "tools/client/transfer.h"

#define MAX_REPLY_SIZE ((size_t)64 * 1024 * 1024)

static size_t keep_body(char *data, size_t size, size_t count, void *kept)
{
    GString *body = g_string_append_len(kept, data, (gssize)(size * count));
    return body->len <= MAX_REPLY_SIZE ? size * count : 0;
}

/* Each request has a connection of its own. When a kept one breaks, libcurl sends the request
 * again, though the server may have charged it. */
gboolean http_client_send(const http_server *server, const http_request *asked, http_answer *answer,
                          GError **error)
{
    g_auto(client_transfer) transfer = {0};
    if (!client_transfer_init(&transfer, server, asked->path, error))
        return FALSE;
    struct curl_slist *headers = handle_add_header(NULL, "Content-Type", asked->content_type);
    headers = handle_add_header(headers, "Connection", "close");
    headers = curl_slist_append(headers, "Expect:"); /* which a 417 would make libcurl repeat */
    if (server->token)
        headers = handle_add_header(headers, "Ration-Token", server->token);

    g_autoptr(GString) body = g_string_new(NULL);
    CURL *curl = transfer.curl;
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, asked->method);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, asked->body);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, body);
    CURLcode outcome = curl_easy_perform(curl);
    curl_slist_free_all(headers);
    if (body->len > MAX_REPLY_SIZE)
        return client_fail(error, "its reply does not end");
    if (!client_transfer_check(&transfer, outcome, error))
        return FALSE;

    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    *answer = (http_answer){(int)status, g_steal_pointer(&body)};
    return TRUE;
}

gboolean http_client_post(const http_server *server, const char *path, const char *form,
                          http_answer *answer, GError **error)
{
    return http_client_send(server, &(http_request){"POST", path, HTTP_FORM_TYPE, form}, answer,
                            error);
}
