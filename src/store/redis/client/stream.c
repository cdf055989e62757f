#include "store/redis/client/stream.h"

#include "store/redis/client/alarm.h"

enum {
    READ_SIZE = 65536,
    RESOLVE_MS = 15000 /* lets the resolver go on to its next name servers */
};

typedef union any_socket {
    uv_handle_t handle;
    uv_stream_t stream;
    uv_tcp_t tcp;
    uv_pipe_t pipe;
} any_socket;

/* Counted: the owner, the resolver and each socket hold a reference. */
struct rn_redis_stream {
    const rn_redis_settings *settings;
    const rn_redis_stream_events *events; /* NULL once closed */
    void *context;
    rn_redis_address address;

    rn_alarm *alarm;
    uint64_t due_ns;
    int failure; /* of libuv, for the alarm to report */

    uv_getaddrinfo_t resolver;
    bool is_resolving, is_open;
    struct addrinfo *addresses, *untried;
    any_socket *socket;
    rn_tls *tls;

    uv_write_t write;
    GString *writing, *unsent, *plain;
    char input[READ_SIZE];
};

static void clear(void *data)
{
    rn_redis_stream *stream = data;
    uv_freeaddrinfo(stream->addresses);
    rn_tls_free(stream->tls);
    g_string_free(stream->writing, true);
    g_string_free(stream->unsent, true);
    g_string_free(stream->plain, true);
    g_free(stream->address.host);
}

static void free_socket(uv_handle_t *socket)
{
    g_rc_box_release_full(socket->data, clear);
    g_free(socket);
}

static void close_socket(rn_redis_stream *stream)
{
    if (stream->socket)
        uv_close(&stream->socket->handle, free_socket);
    stream->socket = NULL;
}

static void fail(rn_redis_stream *stream, const char *reason)
{
    if (stream->events)
        stream->events->failed(stream->context, reason);
}

static void allow(rn_redis_stream *stream, uint64_t duration_ns)
{
    stream->due_ns = uv_hrtime() + duration_ns;
    rn_alarm_ring_by(stream->alarm, stream->due_ns);
}

static void fail_soon(rn_redis_stream *stream, int failure)
{
    stream->failure = failure;
    allow(stream, 0);
}

static void finish_write(uv_write_t *write, int status);

static void flush(rn_redis_stream *stream)
{
    if (stream->writing->len || !stream->unsent->len)
        return;
    GString *empty = stream->writing;
    stream->writing = stream->unsent;
    stream->unsent = empty;
    uv_buf_t buffer = {.base = stream->writing->str, .len = stream->writing->len};
    int status = uv_write(&stream->write, &stream->socket->stream, &buffer, 1, finish_write);
    if (status)
        fail_soon(stream, status);
}

static void finish_write(uv_write_t *write, int status)
{
    rn_redis_stream *stream = write->handle->data;
    if (!stream->events)
        return;
    if (status) { /* not at once, as the peer's last words may say why */
        fail_soon(stream, status);
        return;
    }
    g_string_truncate(stream->writing, 0);
    flush(stream);
}

static void announce_open(rn_redis_stream *stream)
{
    stream->is_open = true;
    stream->events->opened(stream->context);
}

static void decrypt(rn_redis_stream *stream, size_t size)
{
    g_string_truncate(stream->plain, 0);
    rn_tls_status status =
        rn_tls_receive(stream->tls, stream->input, size, stream->plain, stream->unsent);
    flush(stream);
    if (!stream->is_open && rn_tls_is_ready(stream->tls))
        announce_open(stream);
    if (stream->events && stream->plain->len)
        stream->events->received(stream->context, stream->plain->str, stream->plain->len);
    if (status == RN_TLS_ENDED) {
        fail(stream, RN_HUNG_UP);
    } else if (status == RN_TLS_FAILED) {
        if (stream->events)
            rn_redis_note_turned_down(stream->settings);
        g_autofree char *reason = g_strconcat("TLS failed: ", rn_tls_failure(stream->tls), NULL);
        fail(stream, reason);
    }
}

static void lend_input(uv_handle_t *socket, size_t size G_GNUC_UNUSED, uv_buf_t *buffer)
{
    rn_redis_stream *stream = socket->data;
    *buffer = uv_buf_init(stream->input, sizeof stream->input);
}

static void take_input(uv_stream_t *socket, ssize_t size, const uv_buf_t *buffer)
{
    rn_redis_stream *stream = socket->data;
    if (size < 0)
        fail(stream, size == UV_EOF || size == UV_ECONNRESET ? RN_HUNG_UP : uv_strerror((int)size));
    else if (stream->tls)
        decrypt(stream, (size_t)size);
    else if (size)
        stream->events->received(stream->context, buffer->base, (size_t)size);
}

/* Sentinels and Clusters mostly announce addresses, while certificates mostly hold names. */
static void start_tls(rn_redis_stream *stream)
{
    const char *url_host = stream->settings->url->addresses->host;
    stream->tls = rn_tls_new(stream->settings->tls, stream->address.host);
    if (g_hostname_is_ip_address(stream->address.host) && !g_hostname_is_ip_address(url_host))
        rn_tls_accept_name(stream->tls, url_host);
    allow(stream, stream->settings->patience_ns);
    decrypt(stream, 0);
}

static void connect_next(rn_redis_stream *stream);

static void give_up_address(rn_redis_stream *stream, int status)
{
    if (stream->untried)
        connect_next(stream);
    else
        fail(stream, uv_strerror(status));
}

static void finish_connect(uv_connect_t *request, int status)
{
    uv_stream_t *socket = request->handle;
    rn_redis_stream *stream = socket->data;
    g_free(request);
    if (uv_is_closing((uv_handle_t *)socket))
        return;
    if (!status)
        status = uv_read_start(socket, lend_input, take_input);
    if (status) {
        give_up_address(stream, status);
        return;
    }
    stream->untried = NULL;
    if (stream->settings->tls)
        start_tls(stream);
    else
        announce_open(stream);
}

static any_socket *replace_socket(rn_redis_stream *stream)
{
    close_socket(stream);
    stream->socket = g_new0(any_socket, 1);
    stream->socket->handle.data = g_rc_box_acquire(stream);
    stream->failure = 0;
    allow(stream, stream->settings->patience_ns);
    return stream->socket;
}

static void connect_next(rn_redis_stream *stream)
{
    const struct sockaddr *address = stream->untried->ai_addr;
    stream->untried = stream->untried->ai_next;
    uv_tcp_t *tcp = &replace_socket(stream)->tcp;
    uv_tcp_init(stream->settings->loop, tcp);
    uv_tcp_nodelay(tcp, true);
    uv_tcp_keepalive(tcp, true, 30); /* seconds; a subscriber sends nothing else */
    uv_connect_t *request = g_new(uv_connect_t, 1);
    int status = uv_tcp_connect(request, tcp, address, finish_connect);
    if (status) {
        g_free(request);
        fail_soon(stream, status);
    }
}

static void connect_unix(rn_redis_stream *stream)
{
    uv_pipe_t *pipe = &replace_socket(stream)->pipe;
    uv_pipe_init(stream->settings->loop, pipe, false);
    uv_pipe_connect(g_new(uv_connect_t, 1), pipe, stream->address.host, finish_connect);
}

static void finish_resolve(uv_getaddrinfo_t *resolver, int status, struct addrinfo *addresses)
{
    rn_redis_stream *stream = resolver->data;
    stream->is_resolving = false;
    stream->addresses = stream->untried = addresses;
    if (stream->events)
        give_up_address(stream, status);
    g_rc_box_release_full(stream, clear);
}

static void resolve(rn_redis_stream *stream)
{
    char port[sizeof "65535"];
    g_snprintf(port, sizeof port, "%u", stream->address.port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    bool is_name = !g_hostname_is_ip_address(stream->address.host);
    if (!is_name) /* it is read at once, and never queues behind a slow name server */
        hints.ai_flags |= AI_NUMERICHOST;
    stream->resolver.data = stream;
    int status =
        uv_getaddrinfo(stream->settings->loop, &stream->resolver, is_name ? finish_resolve : NULL,
                       stream->address.host, port, &hints);
    if (status) {
        fail_soon(stream, status);
    } else if (is_name) {
        stream->is_resolving = true;
        (void)g_rc_box_acquire(stream);
        allow(stream, RESOLVE_MS * RN_NS_PER_MS);
    } else {
        stream->addresses = stream->untried = stream->resolver.addrinfo;
        connect_next(stream);
    }
}

static void check_progress(void *context, uint64_t judged_ns)
{
    rn_redis_stream *stream = context;
    if (stream->failure)
        give_up_address(stream, stream->failure);
    else if (!stream->is_open && judged_ns >= stream->due_ns)
        give_up_address(stream, UV_ETIMEDOUT);
    else if (!stream->is_open)
        rn_alarm_ring_by(stream->alarm, stream->due_ns);
}

rn_redis_stream *rn_redis_stream_open(const rn_redis_settings *settings,
                                      const rn_redis_address *address,
                                      const rn_redis_stream_events *events, void *context)
{
    rn_redis_stream *stream = g_rc_box_new0(rn_redis_stream);
    stream->settings = settings;
    stream->events = events;
    stream->context = context;
    stream->address = (rn_redis_address){.host = g_strdup(address->host), .port = address->port};
    stream->alarm = rn_alarm_new(settings->loop, check_progress, stream);
    stream->writing = g_string_new(NULL);
    stream->unsent = g_string_new(NULL);
    stream->plain = g_string_new(NULL);
    if (address->port)
        resolve(stream);
    else
        connect_unix(stream);
    return stream;
}

void rn_redis_stream_close(rn_redis_stream *stream)
{
    stream->events = NULL;
    if (stream->is_resolving)
        uv_cancel((uv_req_t *)&stream->resolver);
    close_socket(stream);
    rn_alarm_free(stream->alarm);
    g_rc_box_release_full(stream, clear);
}

void rn_redis_stream_write(rn_redis_stream *stream, const char *data, size_t size)
{
    if (stream->tls)
        rn_tls_send(stream->tls, data, size, stream->unsent);
    else
        g_string_append_len(stream->unsent, data, (gssize)size);
    flush(stream);
}
