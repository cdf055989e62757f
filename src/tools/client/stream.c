#include "tools/client/stream.h"

#include "util/io/tls.h"

#define TIMEOUT_SECONDS 10

struct client_stream {
    GSocketConnection *connection;
    rn_tls_context *tls_context;
    rn_tls *tls;    /* or NULL */
    GString *plain; /* from the server */
    GString *wire;  /* yet to be sent */
    gint64 deadline_us;
    bool has_ended;
};

gboolean client_fail(GError **error, const char *cause)
{
    g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_FAILED, cause);
    return FALSE;
}

static gboolean flush(client_stream *stream, GError **error)
{
    GOutputStream *output = g_io_stream_get_output_stream(G_IO_STREAM(stream->connection));
    gboolean is_sent =
        g_output_stream_write_all(output, stream->wire->str, stream->wire->len, NULL, NULL, error);
    g_string_truncate(stream->wire, 0);
    return is_sent;
}

static gboolean decrypt(client_stream *stream, const char *bytes, size_t size, GError **error)
{
    rn_tls_status status = rn_tls_receive(stream->tls, bytes, size, stream->plain, stream->wire);
    stream->has_ended = status == RN_TLS_ENDED;
    if (status != RN_TLS_FAILED)
        return flush(stream, error);
    g_set_error(error, G_IO_ERROR, G_IO_ERROR_FAILED, "TLS failed: %s",
                rn_tls_failure(stream->tls));
    return FALSE;
}

static gboolean receive(client_stream *stream, GError **error)
{
    /* The socket's own timeout is for each read, and a peer could send a byte at a time. */
    if (g_get_monotonic_time() >= stream->deadline_us)
        return client_fail(error, "its reply does not end");
    char bytes[16 * 1024];
    GInputStream *input = g_io_stream_get_input_stream(G_IO_STREAM(stream->connection));
    gssize size = g_input_stream_read(input, bytes, sizeof bytes, NULL, error);
    stream->has_ended = size == 0;
    if (size > 0 && stream->tls)
        return decrypt(stream, bytes, (size_t)size, error);
    if (size > 0)
        g_string_append_len(stream->plain, bytes, size);
    return size >= 0;
}

static gboolean prepare_tls(client_stream *stream, const char *host, const char *ca_path,
                            GError **error)
{
    g_autofree char *cause = NULL;
    stream->tls_context = rn_tls_client_new(ca_path, NULL, NULL, &cause);
    if (!stream->tls_context)
        return client_fail(error, cause);
    stream->tls = rn_tls_new(stream->tls_context, host);
    return TRUE;
}

static gboolean shake_hands(client_stream *stream, GError **error)
{
    gboolean is_well = decrypt(stream, "", 0, error);
    while (is_well && !rn_tls_is_ready(stream->tls))
        is_well = stream->has_ended ? client_fail(error, "it hung up during the TLS handshake")
                                    : receive(stream, error);
    return is_well;
}

static gboolean connect_to(client_stream *stream, GSocketConnectable *address, GError **error)
{
    g_autoptr(GSocketClient) client = g_socket_client_new();
    g_socket_client_set_timeout(client, TIMEOUT_SECONDS);
    g_socket_client_set_enable_proxy(client, FALSE);
    stream->connection = g_socket_client_connect(client, address, NULL, error);
    stream->deadline_us = g_get_monotonic_time() + TIMEOUT_SECONDS * G_TIME_SPAN_SECOND;
    return stream->connection && (!stream->tls || shake_hands(stream, error));
}

client_stream *client_stream_open(GSocketConnectable *address, const char *tls_host,
                                  const char *ca_path, GError **error)
{
    client_stream *stream = g_new0(client_stream, 1);
    stream->plain = g_string_new(NULL);
    stream->wire = g_string_new(NULL);
    if ((!tls_host || prepare_tls(stream, tls_host, ca_path, error)) &&
        connect_to(stream, address, error))
        return stream;
    client_stream_free(stream);
    return NULL;
}

void client_stream_free(client_stream *stream)
{
    g_clear_object(&stream->connection);
    g_clear_pointer(&stream->tls, rn_tls_free);
    g_clear_pointer(&stream->tls_context, rn_tls_context_free);
    g_string_free(stream->plain, TRUE);
    g_string_free(stream->wire, TRUE);
    g_free(stream);
}

gboolean client_stream_write(client_stream *stream, const char *text, GError **error)
{
    if (stream->tls)
        rn_tls_send(stream->tls, text, strlen(text), stream->wire);
    else
        g_string_append(stream->wire, text);
    return flush(stream, error);
}

const GString *client_stream_read(client_stream *stream, GError **error)
{
    g_string_truncate(stream->plain, 0);
    while (!stream->plain->len && !stream->has_ended) {
        if (!receive(stream, error))
            return NULL;
    }
    return stream->plain;
}
