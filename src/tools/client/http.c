#include "tools/client/http.h"

#include "server/net/address.h"
#include "tools/client/stream.h"

#include <gio/gunixsocketaddress.h>
#include <llhttp.h>

#define MAX_REPLY_SIZE (64 * 1024 * 1024)
#define HTTP_PORT 80
#define HTTPS_PORT 443

typedef struct endpoint {
    GSocketConnectable *address;
    char *authority; /* for the Host header */
    char *prefix;    /* of every path */
    char *tls_host;  /* or NULL */
} endpoint;

static void endpoint_clear(endpoint *self)
{
    g_clear_object(&self->address);
    g_free(self->authority);
    g_free(self->prefix);
    g_free(self->tls_host);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(endpoint, endpoint_clear)

static gboolean find_endpoint(const char *server, endpoint *found, GError **error)
{
    if (g_str_has_prefix(server, NET_UNIX_PREFIX)) {
        GSocketAddress *address = g_unix_socket_address_new(server + strlen(NET_UNIX_PREFIX));
        *found =
            (endpoint){G_SOCKET_CONNECTABLE(address), g_strdup("localhost"), g_strdup(""), NULL};
        return TRUE;
    }
    g_autofree char *url = g_strconcat(strstr(server, "://") ? "" : "http://", server, NULL);
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    bool is_https = uri && strcmp(g_uri_get_scheme(uri), "https") == 0;
    if (!uri || (!is_https && strcmp(g_uri_get_scheme(uri), "http") != 0) ||
        !*g_uri_get_host(uri) || g_uri_get_userinfo(uri) || g_uri_get_query(uri) ||
        strpbrk(url, " \t\r\n"))
        return client_fail(error,
                           "write the server as http://HOST:PORT, https://HOST:PORT or unix:PATH");

    const char *host = g_uri_get_host(uri);
    int default_port = is_https ? HTTPS_PORT : HTTP_PORT;
    int port = g_uri_get_port(uri) < 0 ? default_port : g_uri_get_port(uri);
    const char *path = g_uri_get_path(uri);
    found->address = g_network_address_new(host, (guint16)port);
    found->authority = g_strdup_printf(strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, port);
    found->tls_host = is_https ? g_strdup(host) : NULL;
    found->prefix = g_strndup(path, strlen(path) - (size_t)g_str_has_suffix(path, "/"));
    return TRUE;
}

static int on_body(llhttp_t *parser, const char *data, size_t size)
{
    g_string_append_len(parser->data, data, (gssize)size);
    return HPE_OK;
}

static int on_reply_end(llhttp_t *parser)
{
    return parser->status_code < HTTP_STATUS_OK ? HPE_OK : HPE_PAUSED;
}

static gboolean read_reply(client_stream *stream, http_answer *answer, GError **error)
{
    static const llhttp_settings_t callbacks = {.on_body = on_body,
                                                .on_message_complete = on_reply_end};
    g_autoptr(GString) body = g_string_new(NULL);
    llhttp_t parser;
    llhttp_init(&parser, HTTP_RESPONSE, &callbacks);
    parser.data = body;

    while (body->len <= MAX_REPLY_SIZE) {
        const GString *bytes = client_stream_read(stream, error);
        if (!bytes)
            return FALSE;
        llhttp_errno_t outcome =
            bytes->len ? llhttp_execute(&parser, bytes->str, bytes->len) : llhttp_finish(&parser);
        if (outcome == HPE_PAUSED) {
            *answer = (http_answer){parser.status_code, g_steal_pointer(&body)};
            return TRUE;
        }
        if (!bytes->len)
            return client_fail(error, "it hung up without a whole reply");
        if (outcome != HPE_OK)
            return client_fail(error, "its reply is not HTTP");
    }
    return client_fail(error, "its reply does not end");
}

gboolean http_client_send(const http_server *server, const http_request *asked, http_answer *answer,
                          GError **error)
{
    g_auto(endpoint) target = {0};
    if (!find_endpoint(server->url, &target, error))
        return FALSE;
    if (server->ca_path && !target.tls_host)
        return client_fail(error, "--ca-file needs a server that begins with https://");
    g_autoptr(client_stream) stream =
        client_stream_open(target.address, target.tls_host, server->ca_path, error);
    if (!stream)
        return FALSE;

    g_autoptr(GString) request = g_string_new(NULL);
    g_string_printf(request, "%s %s%s HTTP/1.1\r\nHost: %s\r\n", asked->method, target.prefix,
                    asked->path, target.authority);
    if (server->token)
        g_string_append_printf(request, "Ration-Token: %s\r\n", server->token);
    g_string_append_printf(request,
                           "Content-Type: %s\r\n"
                           "Content-Length: %zu\r\n"
                           "Connection: close\r\n\r\n%s",
                           asked->content_type, strlen(asked->body), asked->body);
    return client_stream_write(stream, request->str, error) && read_reply(stream, answer, error);
}

gboolean http_client_post(const http_server *server, const char *path, const char *form,
                          http_answer *answer, GError **error)
{
    return http_client_send(server, &(http_request){"POST", path, HTTP_FORM_TYPE, form}, answer,
                            error);
}
