/* A side is read only when what came from it before has moved on, which holds a fast one back. */
#include "server/net/relay.h"

#include "server/net/connection.h"

#include <errno.h>
#include <unistd.h>

#define READ_SIZE ((size_t)16 * 1024)

typedef struct side {
    uv_poll_t poll;
    int fd;
    GString *unsent; /* for this side */
    bool has_ended, is_shut;
} side;

struct net_relay {
    side client, server;
    rn_tls *tls;
    uv_timer_t patience; /* for the client to read, or at the end to hang up */
    GQueue *relays;
    GList link;
    unsigned handle_count;
    bool drops_input, is_broken;
};

static void on_closed(uv_handle_t *handle)
{
    net_relay *relay = handle->data;
    if (--relay->handle_count)
        return;
    close(relay->client.fd);
    close(relay->server.fd);
    g_string_free(relay->client.unsent, TRUE);
    g_string_free(relay->server.unsent, TRUE);
    rn_tls_free(relay->tls);
    g_queue_unlink(relay->relays, &relay->link);
    g_free(relay);
}

static void end(uv_timer_t *patience)
{
    net_relay *relay = patience->data;
    uv_close((uv_handle_t *)&relay->client.poll, on_closed);
    uv_close((uv_handle_t *)&relay->server.poll, on_closed);
    uv_close((uv_handle_t *)&relay->patience, on_closed);
}

static size_t read_from(side *source, char *bytes)
{
    ssize_t size = read(source->fd, bytes, READ_SIZE);
    source->has_ended = size == 0 || (size < 0 && errno != EAGAIN);
    return size > 0 ? (size_t)size : 0;
}

/* False if the side takes no more. */
static bool write_to(side *target, bool is_last)
{
    GString *unsent = target->unsent;
    ssize_t size = unsent->len ? send(target->fd, unsent->str, unsent->len, MSG_NOSIGNAL) : 0;
    bool has_failed = size < 0 && errno != EAGAIN;
    g_string_erase(unsent, 0, has_failed ? -1 : MAX(size, 0));
    if (is_last && !unsent->len && !target->is_shut) {
        shutdown(target->fd, SHUT_WR);
        target->is_shut = true;
    }
    return !has_failed;
}

static bool wants_client(const net_relay *relay)
{
    return !relay->client.has_ended &&
           (relay->drops_input ||
            (!relay->server.unsent->len && relay->client.unsent->len < 2 * READ_SIZE));
}

static bool wants_server(const net_relay *relay)
{
    return !relay->server.has_ended && !relay->client.unsent->len;
}

static void decrypt(net_relay *relay, const char *bytes, size_t size)
{
    relay->drops_input = relay->drops_input || relay->client.has_ended ||
                         rn_tls_receive(relay->tls, bytes, size, relay->server.unsent,
                                        relay->client.unsent) != RN_TLS_OPEN;
}

static void carry(net_relay *relay)
{
    char bytes[READ_SIZE];
    if (wants_client(relay))
        decrypt(relay, bytes, read_from(&relay->client, bytes));
    relay->drops_input |= !write_to(&relay->server, relay->drops_input);
    if (wants_server(relay)) {
        size_t size = read_from(&relay->server, bytes);
        if (rn_tls_is_ready(relay->tls))
            rn_tls_send(relay->tls, bytes, size, relay->client.unsent);
        if (relay->server.has_ended)
            rn_tls_end(relay->tls, relay->client.unsent);
        relay->drops_input |= relay->server.has_ended;
    }
    size_t size_before = relay->client.unsent->len;
    relay->is_broken = !write_to(&relay->client, relay->server.has_ended);
    if (relay->client.unsent->len < size_before)
        uv_timer_stop(&relay->patience);
}

static void on_event(uv_poll_t *poll, int status, int events);

static void watch(side *watched, bool is_wanted)
{
    int events = (is_wanted ? UV_READABLE : 0) | (watched->unsent->len ? UV_WRITABLE : 0);
    uv_poll_start(&watched->poll, events, on_event);
}

static void advance(net_relay *relay)
{
    carry(relay);
    if (relay->is_broken || (relay->client.is_shut && relay->client.has_ended)) {
        end(&relay->patience);
        return;
    }
    watch(&relay->client, wants_client(relay));
    watch(&relay->server, wants_server(relay));
    bool is_behind = relay->client.unsent->len;
    if ((is_behind || relay->client.is_shut) && !uv_is_active((uv_handle_t *)&relay->patience))
        uv_timer_start(&relay->patience, end,
                       is_behind ? NET_WRITE_TIMEOUT_MS : NET_LINGER_TIMEOUT_MS, 0);
}

static void on_event(uv_poll_t *poll, int status G_GNUC_UNUSED, int events G_GNUC_UNUSED)
{
    advance(poll->data);
}

static void open_side(net_relay *relay, side *opened, uv_loop_t *loop, int fd)
{
    *opened = (side){.fd = fd, .unsent = g_string_new(NULL)};
    uv_poll_init_socket(loop, &opened->poll, fd);
    opened->poll.data = relay;
}

void net_relay_start(uv_loop_t *loop, GQueue *relays, int client_fd, rn_tls *tls,
                     const GString *sealed, int server_fd)
{
    net_relay *relay = g_new(net_relay, 1);
    *relay = (net_relay){.tls = tls, .relays = relays, .link.data = relay, .handle_count = 3};
    open_side(relay, &relay->client, loop, client_fd);
    open_side(relay, &relay->server, loop, server_fd);
    uv_timer_init(loop, &relay->patience);
    relay->patience.data = relay;
    g_queue_push_tail_link(relays, &relay->link);
    decrypt(relay, sealed->str, sealed->len);
    advance(relay);
}

void net_relay_drain(net_relay *relay)
{
    relay->drops_input = true;
    if (!uv_is_closing((uv_handle_t *)&relay->patience))
        advance(relay);
}
