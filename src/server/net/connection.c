/* Input goes to the session straight from the loop's buffer, and output to the socket straight
 * from the loop's other one. Only what cannot move on at once is copied, and while any input is
 * kept like that the socket is not read, which holds the client back. */
#include "server/net/connection.h"

#include "server/net/courier.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define FLUSH_SIZE (64 * 1024)

typedef struct slow_write {
    uv_write_t request;
    char bytes[];
} slow_write;

struct net_connection {
    union {
        uv_handle_t handle;
        uv_stream_t stream;
        uv_tcp_t tcp;
        uv_pipe_t pipe;
    };
    union {
        struct sockaddr any;
        struct sockaddr_in6 largest;
    } peer;
    net_loop *loop;
    const net_protocol *protocol;
    void *session;
    GList link;
    GString *unread;   /* input that the session has yet to take, or NULL */
    uint64_t since_ms; /* the last output or change of state */
    uint64_t heard_ms; /* the last input */
    size_t partial_size;
    net_share partial, unsent;
    net_state state;
    int fd;
    uint32_t listener;
    bool is_relayed;
    bool is_sent_away;
    bool reading;
    bool writing; /* the socket has not taken all of the last output */
    bool input_ended;
    bool lingering;
};

static void resume(void *context);
static void start_reading(net_connection *connection);

static void drop_unread(net_connection *connection)
{
    if (connection->unread)
        g_string_free(g_steal_pointer(&connection->unread), TRUE);
}

static void set_partial_size(net_connection *connection, size_t size)
{
    net_budget_set(&connection->loop->partial, &connection->partial,
                   size > NET_SMALL_REQUEST_SIZE ? size : 0);
    connection->partial_size = size;
}

static void on_closed(uv_handle_t *handle)
{
    net_connection *connection = handle->data;
    connection->protocol->close(connection->session);
    drop_unread(connection);
    g_queue_unlink(&connection->loop->connections, &connection->link);
    atomic_fetch_sub(&connection->loop->load, 1);
    g_free(connection);
}

static bool is_closed(const net_connection *connection)
{
    return uv_is_closing(&connection->handle);
}

void net_connection_close(net_connection *connection)
{
    set_partial_size(connection, 0);
    net_budget_set(&connection->loop->unsent, &connection->unsent, 0);
    if (!is_closed(connection))
        uv_close(&connection->handle, on_closed);
}

/* After a plain close the kernel would keep megabytes of replies for a client that takes none. */
static void reset(net_connection *connection)
{
    struct linger at_once = {.l_onoff = 1};
    setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    net_connection_close(connection);
}

static void on_written(uv_write_t *request, int status)
{
    net_connection *connection = request->handle->data;
    g_free(request);
    connection->writing = false;
    net_budget_set(&connection->loop->unsent, &connection->unsent, 0);
    connection->since_ms = uv_now(&connection->loop->uv);
    if (status < 0)
        net_connection_close(connection);
    else
        resume(connection);
}

/* A read's worth of input may wait too, here or in the session. When too much waits, the client
 * that has been behind for longest gives way. */
static void note_unsent(net_connection *connection, size_t output_size)
{
    net_loop *loop = connection->loop;
    const net_protocol *protocol = connection->protocol;
    size_t held_size = protocol->held_size ? protocol->held_size(connection->session) : 0;
    net_budget_set(&loop->unsent, &connection->unsent,
                   output_size + sizeof loop->input + protocol->session_size + held_size);
    for (net_connection *oldest;
         (oldest = net_budget_overdrawer(&loop->unsent, NET_UNSENT_BUDGET));)
        reset(oldest);
}

static void write_later(net_connection *connection, const char *data, size_t size)
{
    slow_write *slow = g_malloc(sizeof *slow + size);
    uv_buf_t buffer = {.base = memcpy(slow->bytes, data, size), .len = size};
    connection->writing =
        uv_write(&slow->request, &connection->stream, &buffer, 1, on_written) == 0;
    if (connection->writing) {
        note_unsent(connection, size);
    } else {
        g_free(slow);
        net_connection_close(connection);
    }
}

static void flush(net_connection *connection)
{
    GString *output = connection->loop->output;
    if (!output->len)
        return;
    uv_buf_t buffer = {.base = output->str, .len = output->len};
    int written = uv_try_write(&connection->stream, &buffer, 1);
    if (written == UV_EAGAIN)
        written = 0;
    if (written < 0)
        net_connection_close(connection);
    else if ((size_t)written < output->len)
        write_later(connection, output->str + written, output->len - (size_t)written);
    g_string_truncate(output, 0);
    connection->since_ms = uv_now(&connection->loop->uv);
}

static void note_state(net_connection *connection)
{
    net_state state = connection->protocol->state(connection->session);
    if (state != connection->state)
        connection->since_ms = uv_now(&connection->loop->uv);
    connection->state = state;
    if (state != NET_PARTIAL && connection->partial_size)
        set_partial_size(connection, 0);
}

/* A session stores a partial request. When too much is stored, the slowest sender gives way. */
static void note_partial(net_connection *connection, size_t taken, bool has_replied)
{
    net_loop *loop = connection->loop;
    if (has_replied)
        set_partial_size(connection, 0);
    set_partial_size(connection, connection->partial_size + taken);
    for (net_connection *oldest;
         (oldest = net_budget_overdrawer(&loop->partial, NET_PARTIAL_BUDGET));)
        net_connection_close(oldest);
}

static void cut_off(net_connection *connection, net_cutoff cause)
{
    connection->protocol->cut_off(connection->session, cause, connection->loop->output);
    note_state(connection);
    flush(connection);
}

static void take_leave(net_connection *connection)
{
    if (connection->protocol->take_leave && connection->state != NET_DONE && !connection->writing &&
        !is_closed(connection)) {
        connection->protocol->take_leave(connection->session, connection->loop->output);
        flush(connection);
    }
    connection->state = NET_DONE;
}

static bool socket_has_input(const net_connection *connection)
{
    char byte;
    return recv(connection->fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
}

/* Closing a socket with unread input resets it, and the client may lose the last reply. So only
 * the sending side is closed, and input is thrown away until the client hangs up. */
static void linger(net_connection *connection)
{
    if (!connection->lingering)
        shutdown(connection->fd, SHUT_WR);
    connection->lingering = true;
    drop_unread(connection);
}

static bool has_undelivered_output(const net_connection *connection)
{
    int size;
    return connection->handle.type == UV_TCP && ioctl(connection->fd, SIOCOUTQ, &size) == 0 &&
           size > 0;
}

static bool has_drained_for(const net_connection *connection, uint64_t time_ms)
{
    const net_loop *loop = connection->loop;
    return loop->draining && uv_now(&loop->uv) - loop->drain_began_ms >= time_ms;
}

/* A client that was active a moment ago may have its next request on the way. */
static bool is_quiet(const net_connection *connection)
{
    return uv_now(&connection->loop->uv) - MAX(connection->since_ms, connection->heard_ms) >=
           NET_QUIET_MS;
}

/* Waiting for one more request helps only if its reply can say that it is the last. */
static bool is_served_out(const net_connection *connection)
{
    if (connection->state == NET_WAITING || connection->state == NET_DONE)
        return false;
    return has_drained_for(connection, NET_DRAIN_TIMEOUT_MS) ||
           (connection->state == NET_IDLE &&
            (!connection->protocol->announces_end || is_quiet(connection)) &&
            !socket_has_input(connection));
}

/* Ends a connection without a reset that could cost the client a reply. */
static void wind_down(net_connection *connection)
{
    bool is_silent = is_quiet(connection);
    if (is_served_out(connection))
        take_leave(connection);
    if (connection->state == NET_DONE && !connection->writing && is_silent &&
        !socket_has_input(connection) && !has_undelivered_output(connection))
        net_connection_close(connection);
}

static bool must_move(const net_connection *connection)
{
    return connection->loop->courier && connection->protocol->pack;
}

static void move(net_connection *connection)
{
    net_transfer *transfer = net_transfer_new();
    transfer->fd = fcntl(connection->fd, F_DUPFD_CLOEXEC, 0);
    transfer->listener = connection->listener;
    transfer->peer = connection->peer.largest;
    transfer->is_relayed = connection->is_relayed;
    const GString *unread = connection->unread;
    connection->protocol->pack(connection->session, unread ? unread->str : "",
                               unread ? unread->len : 0, &transfer->luggage);
    net_connection_close(connection);
    if (transfer->fd >= 0)
        net_courier_send(connection->loop->courier, transfer);
    else
        net_transfer_free(transfer);
}

/* Takes the next step after any event: closing, holding the client back, or reading on. */
static void settle(net_connection *connection)
{
    if (is_closed(connection))
        return;
    if (connection->input_ended && connection->state == NET_PARTIAL && !connection->writing)
        cut_off(connection, NET_HUNG_UP);
    if (connection->input_ended && connection->state != NET_WAITING && !connection->writing) {
        take_leave(connection);
        net_connection_close(connection);
    }
    if (must_move(connection) && !connection->writing && !is_closed(connection) &&
        (connection->state == NET_IDLE || connection->state == NET_PARTIAL))
        move(connection);
    if (connection->loop->draining && !connection->writing && !is_closed(connection))
        wind_down(connection);
    if (is_closed(connection))
        return;
    if (connection->state == NET_DONE && !connection->writing)
        linger(connection);

    bool should_read = !connection->unread && !connection->input_ended;
    if (should_read && !connection->reading)
        start_reading(connection);
    else if (!should_read && connection->reading)
        uv_read_stop(&connection->stream);
    connection->reading = should_read;
}

static void keep_unread(net_connection *connection, const char *data, size_t size)
{
    if (size)
        connection->unread = g_string_new_len(data, (gssize)size);
}

static void feed(net_connection *connection, const char *data, size_t size)
{
    GString *output = connection->loop->output;
    bool more = !must_move(connection) || connection->state == NET_WAITING;
    while (more && !connection->writing && !is_closed(connection)) {
        size_t size_before = output->len;
        size_t taken = connection->protocol->receive(connection->session, data, size, output);
        data += taken;
        size -= taken;
        note_state(connection);
        if (connection->state == NET_PARTIAL)
            note_partial(connection, taken, output->len > size_before);
        more = size && !is_closed(connection) && !must_move(connection) &&
               (connection->state == NET_IDLE || connection->state == NET_PARTIAL);
        if (!more || output->len >= FLUSH_SIZE)
            flush(connection);
    }
    keep_unread(connection, data, size);
    settle(connection);
}

static void resume(void *context)
{
    net_connection *connection = context;
    if (connection->state == NET_DONE) {
        settle(connection);
        return;
    }
    g_autoptr(GString) unread = g_steal_pointer(&connection->unread);
    feed(connection, unread ? unread->str : "", unread ? unread->len : 0);
}

static void lend_buffer(uv_handle_t *handle, size_t suggested_size G_GNUC_UNUSED, uv_buf_t *buffer)
{
    net_loop *loop = ((net_connection *)handle->data)->loop;
    *buffer = (uv_buf_t){.base = loop->input, .len = sizeof loop->input};
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    net_connection *connection = stream->data;
    if (size == UV_EOF) {
        connection->input_ended = true;
        settle(connection);
    } else if (size < 0) {
        net_connection_close(connection);
    } else if (size > 0) {
        connection->heard_ms = uv_now(stream->loop);
        if (connection->state != NET_DONE && !has_drained_for(connection, NET_DRAIN_TIMEOUT_MS))
            feed(connection, buffer->base, (size_t)size);
    }
}

static void start_reading(net_connection *connection)
{
    if (uv_read_start(&connection->stream, lend_buffer, on_read) != 0)
        net_connection_close(connection);
}

static uint64_t patience_ms(const net_connection *connection)
{
    if (connection->writing || (connection->lingering && has_undelivered_output(connection)))
        return NET_WRITE_TIMEOUT_MS;
    const uint64_t by_state_ms[] = {
        [NET_IDLE] = connection->protocol->idle_timeout_ms,
        [NET_PARTIAL] = connection->protocol->request_timeout_ms,
        [NET_WAITING] = UINT64_MAX, /* the wait is ours, and the store bounds it */
        [NET_DONE] = NET_LINGER_TIMEOUT_MS,
    };
    return by_state_ms[connection->state];
}

void net_connection_expire(net_connection *connection, uint64_t now_ms)
{
    if (has_drained_for(connection, NET_DRAIN_WAITING_TIMEOUT_MS))
        net_connection_close(connection);
    if (connection->loop->draining)
        settle(connection);
    if (is_closed(connection) || now_ms - connection->since_ms < patience_ms(connection))
        return;
    if (connection->writing) {
        reset(connection);
    } else if (connection->state == NET_PARTIAL) {
        cut_off(connection, NET_TIMED_OUT);
        settle(connection);
    } else {
        take_leave(connection);
        net_connection_close(connection);
    }
}

void net_connection_drop_if_behind(net_connection *connection)
{
    const net_protocol *protocol = connection->protocol;
    if (connection->writing && !is_closed(connection) && protocol->held_size &&
        protocol->held_size(connection->session))
        reset(connection);
}

void net_connection_drain(net_connection *connection)
{
    connection->protocol->drain(connection->session);
    resume(connection);
}

bool net_connection_send_away(net_connection *connection)
{
    if (connection->protocol->send_away && !connection->is_sent_away && !is_closed(connection)) {
        connection->is_sent_away = true;
        connection->protocol->send_away(connection->session, false);
        resume(connection);
    }
    return !connection->is_sent_away || connection->state == NET_DONE;
}

void net_connection_hand_over(net_connection *connection)
{
    if (connection->protocol->send_away)
        connection->protocol->send_away(connection->session, true);
    resume(connection);
}

typedef struct arrival {
    rn_task task;
    net_service service;
    int fd;
    bool is_unix;
    net_transfer *transfer; /* or NULL */
} arrival;

static int adopt_socket(net_connection *connection, bool is_unix)
{
    if (is_unix) {
        uv_pipe_init(&connection->loop->uv, &connection->pipe, 0);
        return uv_pipe_open(&connection->pipe, connection->fd);
    }
    uv_tcp_init(&connection->loop->uv, &connection->tcp);
    return uv_tcp_open(&connection->tcp, connection->fd);
}

static void unpack(net_connection *connection, net_transfer *transfer)
{
    connection->is_relayed = transfer->is_relayed;
    const net_luggage *luggage = &transfer->luggage;
    connection->protocol->unpack(connection->session, luggage->state, transfer->is_relayed);
    feed(connection, luggage->input->str, luggage->input->len);
    net_transfer_free(transfer);
}

static void on_arrival(void *context)
{
    g_autofree arrival *arrived = context;
    net_connection *connection = g_new0(net_connection, 1);
    connection->loop = arrived->service.loop;
    connection->protocol = arrived->service.protocol;
    struct sockaddr *peer = &connection->peer.any;
    if (arrived->transfer)
        connection->peer.largest = arrived->transfer->peer;
    else
        getpeername(arrived->fd, peer, &(socklen_t){sizeof connection->peer});
    connection->session =
        connection->protocol->open(arrived->service.context, (net_link){resume, connection, peer});
    connection->since_ms = uv_now(&connection->loop->uv);
    connection->fd = arrived->fd;
    connection->listener = arrived->service.listener;
    connection->link.data = connection->partial.link.data = connection->unsent.link.data =
        connection;
    g_queue_push_tail_link(&connection->loop->connections, &connection->link);

    int error = adopt_socket(connection, arrived->is_unix);
    connection->handle.data = connection;
    if (error) {
        close(connection->fd);
        net_connection_close(connection);
    }
    if (arrived->transfer)
        unpack(connection, arrived->transfer);
    else
        settle(connection);
}

static void deliver(arrival plan, const net_loop *caller)
{
    arrival *arriving = g_memdup2(&plan, sizeof plan);
    arriving->task = (rn_task){.run = on_arrival, .context = arriving};
    atomic_fetch_add(&plan.service.loop->load, 1);
    if (plan.service.loop == caller)
        on_arrival(arriving);
    else
        rn_mailbox_post(&plan.service.loop->mailbox, &arriving->task);
}

void net_connection_open(const net_service *service, int fd, bool is_unix, const net_loop *caller)
{
    deliver((arrival){.service = *service, .fd = fd, .is_unix = is_unix}, caller);
}

void net_connection_adopt(const net_service *service, net_transfer *transfer,
                          const net_loop *caller)
{
    deliver((arrival){.service = *service,
                      .fd = g_steal_fd(&transfer->fd),
                      .is_unix = transfer->is_relayed || transfer->peer.sin6_family == AF_UNIX,
                      .transfer = transfer},
            caller);
}
