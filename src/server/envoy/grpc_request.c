/* nghttp2's callbacks: from frames to complete calls. A call that is wrong is refused as soon as
 * that is known, without waiting for the rest of it. */
#include "server/envoy/grpc_session.h"
#include "server/request/access.h"
#include "util/text/append.h"

#define MAX_MESSAGE_SIZE ((size_t)1 << 20)
#define HEADER_OVERHEAD 32 /* as HTTP/2 counts the size of headers */

#define RATE_LIMIT_PATH "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit"

static grpc_stream *find_stream(nghttp2_session *http2, int32_t id)
{
    return nghttp2_session_get_stream_user_data(http2, id);
}

static int on_begin_headers(nghttp2_session *http2, const nghttp2_frame *frame, void *session)
{
    if (frame->headers.cat == NGHTTP2_HCAT_REQUEST)
        nghttp2_session_set_stream_user_data(http2, frame->hd.stream_id,
                                             grpc_stream_new(session, frame->hd.stream_id));
    return 0;
}

static grpc_method method_at(ration_text path)
{
    if (rn_text_is(path, RATE_LIMIT_PATH))
        return GRPC_SHOULD_RATE_LIMIT;
    if (rn_text_is(path, "/grpc.health.v1.Health/Check"))
        return GRPC_HEALTH_CHECK;
    return rn_text_is(path, "/grpc.health.v1.Health/Watch") ? GRPC_HEALTH_WATCH : GRPC_NO_METHOD;
}

static bool is_grpc_type(ration_text value)
{
    ration_text type = rn_text_before(value, ';');
    return rn_text_is(type, "application/grpc") || rn_text_is(type, "application/grpc+proto");
}

static void read_token(grpc_head *head, const char *token, ration_text name, ration_text value)
{
    if (rn_text_is(name, "ration-token"))
        head->has_own_token = true;
    else if (head->has_own_token || !rn_text_is(name, "authorization") ||
             !rn_text_spells(text_cut(&value, ' '), "Bearer"))
        return;
    head->has_token = true;
    head->token_is_right = access_token_is(token, rn_text_trim(value));
}

static void read_header(grpc_head *head, const char *token, ration_text name, ration_text value)
{
    if (rn_text_is(name, ":path"))
        head->method = method_at(value);
    else if (rn_text_is(name, ":method"))
        head->is_post = rn_text_is(value, "POST");
    else if (rn_text_is(name, "content-type"))
        head->is_grpc = is_grpc_type(value);
    else if (token)
        read_token(head, token, name, value);
}

static int on_header(nghttp2_session *http2, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_size, const uint8_t *value, size_t value_size,
                     uint8_t flags G_GNUC_UNUSED, void *data)
{
    const grpc_session *session = data;
    grpc_stream *stream = find_stream(http2, frame->hd.stream_id);
    if (!stream)
        return 0;
    stream->head.size += name_size + value_size + HEADER_OVERHEAD;
    /* One compressed byte can stand for 4 KiB, so reading on to refuse politely has its limit. */
    if (stream->head.size > 2 * GRPC_MAX_HEADERS_SIZE) {
        nghttp2_session_terminate_session(http2, NGHTTP2_ENHANCE_YOUR_CALM);
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    }
    if (frame->headers.cat == NGHTTP2_HCAT_REQUEST)
        read_header(&stream->head, session->context->envoy->settings.token,
                    (ration_text){(const char *)name, name_size},
                    (ration_text){(const char *)value, value_size});
    return 0;
}

static void check_head(grpc_stream *stream)
{
    const grpc_head *head = &stream->head;
    bool needs_token =
        stream->session->context->envoy->settings.token && head->method == GRPC_SHOULD_RATE_LIMIT;
    if (!head->is_post || !head->is_grpc)
        grpc_refuse_http(stream, head->is_post ? "415" : "405");
    else if (head->size > GRPC_MAX_HEADERS_SIZE)
        grpc_refuse(stream, GRPC_RESOURCE_EXHAUSTED, "the headers may have at most 64 KiB");
    else if (!head->method)
        grpc_refuse(stream, GRPC_UNIMPLEMENTED,
                    "unknown method; there are " RATE_LIMIT_PATH " and grpc.health.v1.Health");
    else if (needs_token && !head->token_is_right)
        grpc_refuse(stream, GRPC_UNAUTHENTICATED,
                    "%s; send the server's --token as the metadata ration-token, or as "
                    "authorization: Bearer",
                    head->has_token ? "the token is wrong" : "a token is needed");
}

static size_t announced_size(const GString *bytes)
{
    uint32_t size;
    memcpy(&size, bytes->str + 1, sizeof size);
    return GUINT32_FROM_BE(size);
}

static void check_prefix(grpc_stream *stream)
{
    size_t size = announced_size(stream->bytes);
    if (stream->bytes->str[0])
        grpc_refuse(stream, GRPC_UNIMPLEMENTED, "compression is not supported; turn it off");
    else if (size > MAX_MESSAGE_SIZE)
        grpc_refuse(stream, GRPC_RESOURCE_EXHAUSTED, "the message has %zu bytes; the most is 1 MiB",
                    size);
    else if (stream->bytes->len > GRPC_PREFIX_SIZE + size)
        grpc_refuse(stream, GRPC_INTERNAL, "the call has more than one message; send one");
}

static int on_data(nghttp2_session *http2, uint8_t flags G_GNUC_UNUSED, int32_t id,
                   const uint8_t *data, size_t size, void *session G_GNUC_UNUSED)
{
    grpc_stream *stream = find_stream(http2, id);
    if (!stream || !stream->is_reading)
        return 0;
    if (!grpc_stream_store(stream, data, size))
        grpc_refuse(stream, GRPC_RESOURCE_EXHAUSTED,
                    "too many large messages are arriving at once; try again");
    else if (stream->bytes->len >= GRPC_PREFIX_SIZE)
        check_prefix(stream);
    return 0;
}

static void end_request(grpc_stream *stream)
{
    const GString *bytes = stream->bytes;
    stream->is_reading = false;
    if (stream->id > stream->session->last_served_id)
        nghttp2_submit_rst_stream(stream->session->http2, NGHTTP2_FLAG_NONE, stream->id,
                                  NGHTTP2_REFUSED_STREAM);
    else if (bytes->len < GRPC_PREFIX_SIZE || bytes->len < GRPC_PREFIX_SIZE + announced_size(bytes))
        grpc_refuse(stream, GRPC_INTERNAL, "the call ended without a whole message");
    else if (stream->head.method == GRPC_SHOULD_RATE_LIMIT)
        grpc_stream_move(stream, &stream->session->ready);
    else
        grpc_health_serve(stream);
}

void grpc_take_no_more(grpc_session *session)
{
    if (session->last_served_id != INT32_MAX)
        return;
    session->last_served_id = nghttp2_session_get_last_proc_stream_id(session->http2);
    nghttp2_submit_goaway(session->http2, NGHTTP2_FLAG_NONE, session->last_served_id,
                          NGHTTP2_NO_ERROR, NULL, 0);
}

static int on_frame(nghttp2_session *http2, const nghttp2_frame *frame, void *data)
{
    grpc_session *session = data;
    session->has_preface = true;
    if (frame->hd.type == NGHTTP2_PING && frame->hd.flags & NGHTTP2_FLAG_ACK && session->has_notice)
        grpc_take_no_more(session);
    if (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA)
        return 0;
    grpc_stream *stream = find_stream(http2, frame->hd.stream_id);
    if (stream && stream->is_reading && frame->hd.type == NGHTTP2_HEADERS)
        check_head(stream);
    if (stream && stream->is_reading && frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
        end_request(stream);
    return 0;
}

/* After an early refusal, this asks the client to stop sending. */
static int on_frame_sent(nghttp2_session *http2, const nghttp2_frame *frame,
                         void *session G_GNUC_UNUSED)
{
    if (frame->hd.type == NGHTTP2_HEADERS && frame->hd.flags & NGHTTP2_FLAG_END_STREAM &&
        nghttp2_session_get_stream_remote_close(http2, frame->hd.stream_id) == 0)
        nghttp2_submit_rst_stream(http2, NGHTTP2_FLAG_NONE, frame->hd.stream_id, NGHTTP2_NO_ERROR);
    return 0;
}

static int on_stream_closed(nghttp2_session *http2, int32_t id, uint32_t error G_GNUC_UNUSED,
                            void *session G_GNUC_UNUSED)
{
    grpc_stream *stream = find_stream(http2, id);
    if (stream)
        grpc_stream_end(stream);
    return 0;
}

nghttp2_session_callbacks *grpc_callbacks_new(void)
{
    nghttp2_session_callbacks *callbacks;
    if (nghttp2_session_callbacks_new(&callbacks) != 0)
        g_error("out of memory");
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
    return callbacks;
}

void *grpc_unpack(grpc_stream *stream, const ProtobufCMessageDescriptor *type)
{
    envoy_arena *arena = &stream->session->context->envoy->arena;
    envoy_arena_reset(arena);
    void *message =
        protobuf_c_message_unpack(type, &arena->allocator, stream->bytes->len - GRPC_PREFIX_SIZE,
                                  (const uint8_t *)stream->bytes->str + GRPC_PREFIX_SIZE);
    if (message)
        grpc_stream_drop_request(stream);
    else if (arena->ran_out)
        grpc_refuse(stream, GRPC_RESOURCE_EXHAUSTED,
                    "the message has too many fields; the most is %d descriptors of %d entries",
                    ENVOY_MAX_DESCRIPTORS, RATION_MAX_ATTRIBUTES);
    else
        grpc_refuse(stream, GRPC_INTERNAL, "the message is not valid protobuf for this method");
    return message;
}
