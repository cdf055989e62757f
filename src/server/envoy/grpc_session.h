/* What the files of the gRPC protocol share. grpc_request.c reads calls, grpc_batch.c and
 * grpc_health.c serve them, and grpc_reply.c answers. */
#ifndef RATION_SERVER_ENVOY_GRPC_SESSION_H
#define RATION_SERVER_ENVOY_GRPC_SESSION_H

#include "server/envoy/context.h"
#include "server/envoy/grpc.h"
#include "server/envoy/recycler.h"

#define GRPC_MAX_STREAMS 256
#define GRPC_MAX_HEADERS_SIZE (64 * 1024)
#define GRPC_PREFIX_SIZE 5 /* before a message: whether it is compressed, and its size */

typedef enum grpc_status {
    GRPC_INVALID_ARGUMENT = 3,
    GRPC_NOT_FOUND = 5,
    GRPC_PERMISSION_DENIED = 7,
    GRPC_RESOURCE_EXHAUSTED = 8,
    GRPC_UNIMPLEMENTED = 12,
    GRPC_INTERNAL = 13,
    GRPC_UNAUTHENTICATED = 16
} grpc_status;

typedef enum grpc_method {
    GRPC_NO_METHOD,
    GRPC_SHOULD_RATE_LIMIT,
    GRPC_HEALTH_CHECK,
    GRPC_HEALTH_WATCH
} grpc_method;

typedef struct grpc_head {
    size_t size;
    grpc_method method;
    bool is_post, is_grpc;
    bool has_own_token; /* Ration-Token, which wins over Authorization */
    bool has_token, token_is_right;
} grpc_head;

typedef struct grpc_stream {
    struct grpc_session *session;
    int32_t id;
    grpc_head head;
    bool is_reading; /* its request is wanted, and has not ended */
    GString *bytes;  /* the request, and then the reply */
    size_t stored;   /* of the request, as counted in the session */
    size_t sent;
    bool stays_open; /* more may follow the reply so far */

    /* It is always in one queue, of its session or of a batch, or among the spare. */
    GQueue *queue;
    GList link;
    int64_t since_us; /* in `slow` */

    /* In a batch. */
    size_t first_decision, decision_count;
    size_t plan_at, plan_size; /* in the round's memo */
    int64_t delay_us;          /* once it is known to be held */
} grpc_stream;

/* The calls that one read completed. */
typedef struct grpc_batch {
    decision_round *round;
    GQueue streams; /* those that are neither answered nor reset */
    size_t call_count;
    int64_t decided_us; /* 0 until the engine has answered */
    size_t held_size;   /* as counted in the context */
    GList link;
} grpc_batch;

typedef struct grpc_session {
    grpc_context *context;
    net_link link;
    nghttp2_session *http2;
    int64_t now_us; /* as of this `receive` */

    GQueue slow;     /* streams that wait for the client to send or to read, oldest first */
    GQueue ready;    /* complete, for the next batch */
    GQueue watchers; /* of health */
    GQueue batches;
    size_t undecided_count; /* calls that the engine has, reset ones included */
    size_t stored;          /* bytes of requests */
    int32_t last_served_id; /* a later call is refused, which tells its client to repeat it */
    bool has_begun, has_preface, draining, has_notice, owes_ping, done;
} grpc_session;

struct grpc_context {
    envoy_context *envoy;
    recycler recycler;
    nghttp2_session_callbacks *callbacks;
    nghttp2_option *options;
    GQueue spare_streams, spare_batches;
    size_t stored;    /* by all its sessions */
    size_t held_size; /* of the batches that wait out a delay */
};

/* ---- grpc_stream.c ---- */

grpc_stream *grpc_stream_new(grpc_session *session, int32_t id);
void grpc_stream_end(grpc_stream *stream);
void grpc_stream_free(grpc_stream *spare);
void grpc_stream_move(grpc_stream *stream, GQueue *queue);

/* Appends to the request. False if the connection or the thread has too much stored. */
bool grpc_stream_store(grpc_stream *stream, const uint8_t *data, size_t size);

/* Empties `bytes`, and ignores any more of the request. */
void grpc_stream_drop_request(grpc_stream *stream);

/* ---- grpc_request.c ---- */

nghttp2_session_callbacks *grpc_callbacks_new(void);

/* Sends the GOAWAY that names the last call to be served. */
void grpc_take_no_more(grpc_session *session);

/* The stream's message, in the thread's arena. NULL if it has refused the stream. */
void *grpc_unpack(grpc_stream *stream, const ProtobufCMessageDescriptor *type);

/* ---- grpc_reply.c ---- */

/* Ends the call with OK, unless the stream `stays_open`. */
void grpc_reply(grpc_stream *stream, const ProtobufCMessage *message);

/* A last message for a stream that stayed open. */
void grpc_reply_again(grpc_stream *stream, const ProtobufCMessage *message);

void grpc_refuse(grpc_stream *stream, grpc_status status, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* For a client that does not speak gRPC, and would take 200 for success. */
void grpc_refuse_http(grpc_stream *stream, const char *request_status);

/* ---- grpc_batch.c ---- */

/* Submits the ready streams as one round, and answers all that can be answered by now. */
void grpc_batches_advance(grpc_session *session);
void grpc_batch_end(grpc_session *session, grpc_batch *batch);

/* ---- grpc_health.c ---- */

void grpc_health_serve(grpc_stream *stream);

/* Tells the watchers whether the server is stopping, and ends their calls. */
void grpc_health_end_watches(grpc_session *session);

#endif
