/* Replies are queued in nghttp2, and leave at the end of the session's `receive`. Queueing fails
 * only for a stream that is closing anyway. */
#include "server/envoy/grpc_session.h"

#define MAX_DETAIL_SIZE 512

#define STATIC_HEADER(name, value)                                                                 \
    {                                                                                              \
        (uint8_t *)(name), (uint8_t *)(value), sizeof(name) - 1, sizeof(value) - 1,                \
            NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE                           \
    }

static nghttp2_nv header(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value),
                        NGHTTP2_NV_FLAG_NONE};
}

static ssize_t read_reply(nghttp2_session *http2, int32_t id, uint8_t *buffer, size_t room,
                          uint32_t *flags, nghttp2_data_source *source, void *data G_GNUC_UNUSED)
{
    static const nghttp2_nv success = STATIC_HEADER("grpc-status", "0");
    grpc_stream *stream = source->ptr;
    size_t size = MIN(room, stream->bytes->len - stream->sent);
    if (!size && stream->stays_open)
        return NGHTTP2_ERR_DEFERRED;
    memcpy(buffer, stream->bytes->str + stream->sent, size);
    stream->sent += size;
    if (stream->sent == stream->bytes->len && !stream->stays_open) {
        *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
        nghttp2_submit_trailer(http2, id, &success, 1);
    }
    return (ssize_t)size;
}

static void append_message(GString *bytes, const ProtobufCMessage *message)
{
    size_t start = bytes->len;
    size_t size = protobuf_c_message_get_packed_size(message);
    uint32_t wire_size = GUINT32_TO_BE((uint32_t)size);
    uint8_t *prefix =
        (uint8_t *)g_string_set_size(bytes, start + GRPC_PREFIX_SIZE + size)->str + start;
    prefix[0] = 0;
    memcpy(prefix + 1, &wire_size, sizeof wire_size);
    protobuf_c_message_pack(message, prefix + GRPC_PREFIX_SIZE);
}

void grpc_reply(grpc_stream *stream, const ProtobufCMessage *message)
{
    static const nghttp2_nv headers[] = {STATIC_HEADER(":status", "200"),
                                         STATIC_HEADER("content-type", "application/grpc")};
    grpc_session *session = stream->session;
    append_message(stream->bytes, message);
    grpc_stream_move(stream, stream->stays_open ? &session->watchers : &session->slow);
    nghttp2_submit_response(session->http2, stream->id, headers, G_N_ELEMENTS(headers),
                            &(nghttp2_data_provider){{.ptr = stream}, read_reply});
}

void grpc_reply_again(grpc_stream *stream, const ProtobufCMessage *message)
{
    stream->stays_open = false;
    append_message(stream->bytes, message);
    grpc_stream_move(stream, &stream->session->slow);
    nghttp2_session_resume_data(stream->session->http2, stream->id);
}

static void end_with(grpc_stream *stream, const nghttp2_nv *headers, size_t count)
{
    grpc_stream_drop_request(stream);
    grpc_stream_move(stream, &stream->session->slow);
    nghttp2_submit_response(stream->session->http2, stream->id, headers, count, NULL);
}

static void percent_encode(const char *text, char *out)
{
    for (; *text; text++) {
        if (g_ascii_isprint(*text) && *text != '%')
            *out++ = *text;
        else
            out += g_snprintf(out, sizeof "%00", "%%%02X", (unsigned char)*text);
    }
    *out = '\0';
}

void grpc_refuse(grpc_stream *stream, grpc_status status, const char *format, ...)
{
    char detail[MAX_DETAIL_SIZE];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    char encoded[3 * MAX_DETAIL_SIZE];
    percent_encode(detail, encoded);
    char number[sizeof "16"];
    g_snprintf(number, sizeof number, "%d", status);
    const nghttp2_nv headers[] = {header(":status", "200"),
                                  header("content-type", "application/grpc"),
                                  header("grpc-accept-encoding", "identity"),
                                  header("grpc-status", number), header("grpc-message", encoded)};
    end_with(stream, headers, G_N_ELEMENTS(headers));
}

void grpc_refuse_http(grpc_stream *stream, const char *request_status)
{
    const nghttp2_nv headers[] = {
        header(":status", request_status), header("allow", "POST"),
        header("grpc-message", "this listener speaks gRPC: POST with application/grpc")};
    end_with(stream, headers, G_N_ELEMENTS(headers));
}
