#include "tools/client/stream.h"

#include "tools/client/transfer.h"

#include <poll.h>

#define READ_SIZE ((size_t)16 * 1024)

struct client_stream {
    client_transfer transfer;
    GString *received;
    gint64 deadline_us;
};

client_stream *client_stream_open(const http_server *server, GError **error)
{
    client_stream *stream = g_new0(client_stream, 1);
    stream->received = g_string_sized_new(READ_SIZE);
    client_transfer *transfer = &stream->transfer;
    if (client_transfer_init(transfer, server, "", error)) {
        curl_easy_setopt(transfer->curl, CURLOPT_CONNECT_ONLY, 1L);
        CURLcode outcome = curl_easy_perform(transfer->curl);
        stream->deadline_us = g_get_monotonic_time() + CLIENT_TIMEOUT_SECONDS * G_TIME_SPAN_SECOND;
        if (client_transfer_check(transfer, outcome, error))
            return stream;
    }
    client_stream_free(stream);
    return NULL;
}

void client_stream_free(client_stream *stream)
{
    client_transfer_clear(&stream->transfer);
    g_string_free(stream->received, TRUE);
    g_free(stream);
}

/* Waits for the socket if libcurl asks for that. CURLE_AGAIN then means to repeat the call. */
static CURLcode await_socket(const client_stream *stream, CURLcode outcome, short event)
{
    gint64 left_ms = (stream->deadline_us - g_get_monotonic_time()) / G_TIME_SPAN_MILLISECOND;
    if (left_ms <= 0)
        return CURLE_OPERATION_TIMEDOUT;
    if (outcome == CURLE_AGAIN) {
        struct pollfd awaited = {.fd = -1, .events = event};
        curl_easy_getinfo(stream->transfer.curl, CURLINFO_ACTIVESOCKET, &awaited.fd);
        poll(&awaited, 1, (int)left_ms);
    }
    return outcome;
}

gboolean client_stream_write(client_stream *stream, const char *text, GError **error)
{
    CURLcode outcome = CURLE_OK;
    while (*text && (outcome == CURLE_OK || outcome == CURLE_AGAIN)) {
        size_t size = 0;
        outcome = await_socket(
            stream, curl_easy_send(stream->transfer.curl, text, strlen(text), &size), POLLOUT);
        text += size;
    }
    return client_transfer_check(&stream->transfer, outcome, error);
}

const GString *client_stream_read(client_stream *stream, GError **error)
{
    GString *received = stream->received;
    size_t size = 0;
    CURLcode outcome = CURLE_AGAIN;
    while (outcome == CURLE_AGAIN)
        outcome = await_socket(
            stream, curl_easy_recv(stream->transfer.curl, received->str, READ_SIZE, &size), POLLIN);
    return client_transfer_check(&stream->transfer, outcome, error)
               ? g_string_set_size(received, size)
               : NULL;
}
