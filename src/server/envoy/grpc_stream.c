#include "server/envoy/grpc_session.h"
#include "util/text/append.h"

#define MAX_SPARE_STREAMS 4096
#define MAX_STORED_BY_SESSION ((size_t)4 << 20)
#define MAX_STORED_BY_THREAD ((size_t)64 << 20)

/* A request up to this size is never refused for others' sake, and its buffer is reused. */
#define SMALL_SIZE 4096

void grpc_stream_move(grpc_stream *stream, GQueue *queue)
{
    if (stream->queue)
        g_queue_unlink(stream->queue, &stream->link);
    g_queue_push_tail_link(queue, &stream->link);
    stream->queue = queue;
    stream->since_us = stream->session->now_us;
}

grpc_stream *grpc_stream_new(grpc_session *session, int32_t id)
{
    GList *spare = g_queue_pop_tail_link(&session->context->spare_streams);
    grpc_stream *stream = spare ? spare->data : g_new(grpc_stream, 1);
    *stream = (grpc_stream){.session = session,
                            .id = id,
                            .is_reading = true,
                            .bytes = spare ? stream->bytes : g_string_new(NULL),
                            .link.data = stream};
    grpc_stream_move(stream, &session->slow);
    return stream;
}

void grpc_stream_free(grpc_stream *spare)
{
    g_queue_unlink(spare->queue, &spare->link);
    g_string_free(spare->bytes, TRUE);
    g_free(spare);
}

void grpc_stream_end(grpc_stream *stream)
{
    GQueue *spare = &stream->session->context->spare_streams;
    grpc_stream_drop_request(stream);
    grpc_stream_move(stream, spare);
    if (spare->length > MAX_SPARE_STREAMS)
        grpc_stream_free(stream);
}

bool grpc_stream_store(grpc_stream *stream, const uint8_t *data, size_t size)
{
    grpc_session *session = stream->session;
    if (stream->stored + size > SMALL_SIZE &&
        (session->stored + size > MAX_STORED_BY_SESSION ||
         session->context->stored + size > MAX_STORED_BY_THREAD))
        return false;
    text_append_bytes(stream->bytes, data, size);
    stream->stored += size;
    session->stored += size;
    session->context->stored += size;
    return true;
}

void grpc_stream_drop_request(grpc_stream *stream)
{
    stream->session->stored -= stream->stored;
    stream->session->context->stored -= stream->stored;
    stream->stored = 0;
    stream->is_reading = false;
    if (stream->bytes->allocated_len > SMALL_SIZE) {
        g_string_free(stream->bytes, TRUE);
        stream->bytes = g_string_new(NULL);
    }
    g_string_truncate(stream->bytes, 0);
}
