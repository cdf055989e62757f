#include "server/net/listener.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define ACCEPTS_PER_TURN 64
#define RETRY_INTERVAL_MS 100
#define WARNING_INTERVAL_MS 10000

struct net_listener {
    net_listener_options options;
    net_loop *loop;
    uv_poll_t poll;
    uv_timer_t retry;
    uint64_t next_warning_ms;
};

static bool may_warn(net_listener *listener)
{
    uint64_t now_ms = uv_now(&listener->loop->uv);
    if (now_ms < listener->next_warning_ms)
        return false;
    listener->next_warning_ms = now_ms + WARNING_INTERVAL_MS;
    return true;
}

static void pass_to_loop(net_listener *listener, int fd)
{
    const net_listener_options *options = &listener->options;
    const net_service *lightest = options->services;
    size_t least = SIZE_MAX;
    size_t total = 0;
    for (size_t i = 0; i < options->service_count; i++) {
        size_t load = atomic_load(&options->services[i].loop->load);
        total += load;
        if (load < least) {
            least = load;
            lightest = &options->services[i];
        }
    }
    if (total < options->max_connections) {
        net_connection_open(lightest, fd, options->socket->path != NULL, listener->loop);
        return;
    }
    close(fd);
    if (may_warn(listener))
        options->warn("refusing connections on %s: %zu are open, which is the most allowed",
                      options->socket->address, total);
}

/* Returns 0, or the error of a shortage that only time will mend. */
static int accept_some(net_listener *listener, int most)
{
    for (int i = 0; i < most; i++) {
        int fd = accept4(listener->options.socket->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0)
            pass_to_loop(listener, fd);
        else if (errno == EAGAIN)
            break;
        else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
            return errno;
    }
    return 0;
}

static void watch(uv_timer_t *retry);

static void on_readable(uv_poll_t *poll, int status G_GNUC_UNUSED, int events G_GNUC_UNUSED)
{
    net_listener *listener = poll->data;
    int shortage = accept_some(listener, ACCEPTS_PER_TURN);
    if (!shortage)
        return;
    /* The socket stays readable, so watching it would spin. Clients wait in its backlog. */
    uv_poll_stop(poll);
    uv_timer_start(&listener->retry, watch, RETRY_INTERVAL_MS, 0);
    if (may_warn(listener))
        listener->options.warn("cannot accept connections on %s for now: %s",
                               listener->options.socket->address, strerror(shortage));
}

static void watch(uv_timer_t *retry)
{
    net_listener *listener = retry->data;
    uv_poll_start(&listener->poll, UV_READABLE, on_readable);
}

net_listener *net_listener_new(const net_listener_options *options)
{
    net_listener *listener = g_new0(net_listener, 1);
    listener->options = *options;
    listener->loop = options->services[0].loop;
    uv_poll_init_socket(&listener->loop->uv, &listener->poll, options->socket->fd);
    uv_timer_init(&listener->loop->uv, &listener->retry);
    listener->poll.data = listener;
    listener->retry.data = listener;
    watch(&listener->retry);
    return listener;
}

static void on_retry_closed(uv_handle_t *retry)
{
    g_free(retry->data);
}

static void on_poll_closed(uv_handle_t *poll)
{
    net_listener *listener = poll->data;
    uv_close((uv_handle_t *)&listener->retry, on_retry_closed);
}

void net_listener_close(net_listener *listener)
{
    accept_some(listener, SOMAXCONN);
    net_listener_leave(listener);
}

void net_listener_leave(net_listener *listener)
{
    uv_timer_stop(&listener->retry);
    uv_close((uv_handle_t *)&listener->poll, on_poll_closed);
    net_socket_free(listener->options.socket);
}
