#include "server/upgrade.h"

#include "server/net/parcel.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#define CHANNEL_VARIABLE "RATION_UPGRADE_FD"
#define PORTS_TYPE "a(usmsmsb)"

enum {
    HANDOVER_FORMAT = 1, /* of all parcels, those of connections too */
    LOAD_PATIENCE_S = 120,
    START_PATIENCE_S = 30, /* clients wait meanwhile */
    EXIT_PATIENCE_S = 5,
    LOOK_MS = 100
};

/* Among the descriptors of "ports". The listeners follow. */
enum {
    ARRIVALS_FD,
    DEPARTURES_FD,
    FIRST_LISTENER_FD
};

static bool say(int channel, const char *word, GVariant *value, const int *fds, size_t fd_count)
{
    return net_parcel_send(channel, g_variant_new("(sv)", word, value), fds, fd_count);
}

static bool say_only(int channel, const char *word)
{
    return say(channel, word, g_variant_new("()"), NULL, 0);
}

static bool is_asked_to_stop(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGTERM) || sigismember(&pending, SIGINT);
}

/* Leaves in the parcel what came with the word. A `patience_s` of 0 has no end. False sets errno.
 */
static bool hear(int channel, const char *word, const char *type, int patience_s,
                 net_parcel *parcel)
{
    int64_t until_us = g_get_monotonic_time() + (int64_t)patience_s * G_USEC_PER_SEC;
    while (!net_parcel_receive(channel, "(sv)", parcel)) {
        if (errno == EAGAIN && is_asked_to_stop())
            errno = ECANCELED;
        else if (errno == EAGAIN && patience_s && g_get_monotonic_time() >= until_us)
            errno = ETIMEDOUT;
        if (errno != EAGAIN)
            return false;
        poll(&(struct pollfd){.fd = channel, .events = POLLIN}, 1, LOOK_MS);
    }
    g_autoptr(GVariant) whole = parcel->value;
    const char *heard;
    g_variant_get(whole, "(&sv)", &heard, &parcel->value);
    errno = EBADMSG;
    return g_str_equal(heard, word) && g_variant_is_of_type(parcel->value, G_VARIANT_TYPE(type));
}

static bool hear_only(int channel, const char *word, int patience_s)
{
    g_auto(net_parcel) parcel = {0};
    return hear(channel, word, "()", patience_s, &parcel);
}

/* Words errno. */
static bool fail(const char *other, char **error)
{
    int cause = errno;
    const char *complaint = cause == EPIPE || cause == ECONNRESET ? "has ended"
                            : cause == ETIMEDOUT                  ? "takes too long"
                            : cause == EBADMSG ? "is of a version that does not fit this one"
                                               : NULL;
    *error = cause == ECANCELED ? g_strdup("the server is stopping")
             : complaint
                 ? g_strdup_printf("the %s process %s", other, complaint)
                 : g_strdup_printf("cannot reach the %s process: %s", other, g_strerror(cause));
    return false;
}

/* ---- In the old process ---- */

/* The new process is no child of this one, so systemd sees its end even while this one lingers. */
static bool spawn(successor *self, char **command, char **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail("new", error);
    int target = STDERR_FILENO + 1;
    g_autofree char *number = g_strdup_printf("%d", target);
    g_auto(GStrv) variables = g_environ_setenv(g_get_environ(), CHANNEL_VARIABLE, number, TRUE);
    g_autoptr(GError) failure = NULL;
    g_spawn_async_with_pipes_and_fds(
        NULL, (const char *const *)command, (const char *const *)variables, G_SPAWN_SEARCH_PATH,
        NULL, NULL, -1, -1, -1, &ends[1], &target, 1, &self->process, NULL, NULL, NULL, &failure);
    close(ends[1]);
    self->channel = ends[0];
    if (!failure)
        return true;
    close(self->channel);
    *error = g_strdup(failure->message);
    return false;
}

static bool send_ports(int channel, const server_ports *ports)
{
    G_STATIC_ASSERT(FIRST_LISTENER_FD + LISTENER_COUNT <= NET_PARCEL_MAX_FDS);
    int fds[NET_PARCEL_MAX_FDS] = {
        [ARRIVALS_FD] = ports->arrivals, [DEPARTURES_FD] = ports->departures};
    size_t count = FIRST_LISTENER_FD;
    GVariantBuilder list;
    g_variant_builder_init(&list, G_VARIANT_TYPE(PORTS_TYPE));
    for (uint32_t i = 0; i < LISTENER_COUNT; i++) {
        const net_socket *listening = ports->sockets[i];
        if (!listening)
            continue;
        fds[count++] = listening->fd;
        g_variant_builder_add(&list, "(usmsmsb)", i, listening->address, listening->host,
                              listening->path, listening->is_loopback);
    }
    return say(channel, "ports", g_variant_builder_end(&list), fds, count);
}

/* Its end of the channel closes only as it exits, so until then the number is still its own. */
void successor_dismiss(successor *self)
{
    struct pollfd hangup = {.fd = self->channel};
    if (poll(&hangup, 1, 0) == 0) {
        kill(self->process, SIGKILL);
        poll(&hangup, 1, EXIT_PATIENCE_S * 1000);
    }
    close(self->channel);
}

static bool give_up(successor *self, char **error)
{
    fail("new", error);
    successor_dismiss(self);
    return false;
}

bool successor_start(successor *self, char **command, const server_ports *ports, char **error)
{
    if (!spawn(self, command, error))
        return false;
    return (say(self->channel, "format", g_variant_new_uint32(HANDOVER_FORMAT), NULL, 0) &&
            send_ports(self->channel, ports) &&
            hear_only(self->channel, "loaded", LOAD_PATIENCE_S)) ||
           give_up(self, error);
}

bool successor_take_over(successor *self, GBytes *snapshot, char **error)
{
    GVariant *use = g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, snapshot, TRUE);
    if (!say(self->channel, "use", use, NULL, 0) ||
        !hear_only(self->channel, "started", START_PATIENCE_S) || !say_only(self->channel, "serve"))
        return give_up(self, error);
    close(self->channel);
    return true;
}

/* ---- In the new process ---- */

int predecessor_channel(void)
{
    const char *text = g_getenv(CHANNEL_VARIABLE);
    gint64 fd;
    if (!text || !g_ascii_string_to_signed(text, 10, 0, INT_MAX, &fd, NULL))
        return -1;
    g_unsetenv(CHANNEL_VARIABLE);
    return fcntl((int)fd, F_SETFD, FD_CLOEXEC) == 0 ? (int)fd : -1;
}

static bool knows_format(int channel)
{
    g_auto(net_parcel) parcel = {0};
    if (!hear(channel, "format", "u", 0, &parcel))
        return false;
    errno = EBADMSG;
    return g_variant_get_uint32(parcel.value) == HANDOVER_FORMAT;
}

static bool receive_ports(int channel, server_ports *ports)
{
    g_auto(net_parcel) parcel = {0};
    if (!hear(channel, "ports", PORTS_TYPE, 0, &parcel))
        return false;
    ports->arrivals = net_parcel_take_fd(&parcel, ARRIVALS_FD);
    ports->departures = net_parcel_take_fd(&parcel, DEPARTURES_FD);
    for (size_t i = 0; i < g_variant_n_children(parcel.value); i++) {
        net_socket *listening = g_new0(net_socket, 1);
        uint32_t listener;
        gboolean is_loopback;
        g_variant_get_child(parcel.value, i, "(usmsmsb)", &listener, &listening->address,
                            &listening->host, &listening->path, &is_loopback);
        listening->is_loopback = is_loopback;
        listening->fd = net_parcel_take_fd(&parcel, FIRST_LISTENER_FD + i);
        if (listener >= LISTENER_COUNT || ports->sockets[listener] || listening->fd < 0) {
            net_socket_free(listening);
            errno = EBADMSG;
            return false;
        }
        ports->sockets[listener] = listening;
    }
    return true;
}

GBytes *predecessor_hand_over(int channel, const server_options *options, server_ports *ports,
                              char **error)
{
    g_auto(net_parcel) use = {0};
    if (knows_format(channel) && receive_ports(channel, ports) &&
        ports_open(ports, options, error) && say_only(channel, "loaded") &&
        hear(channel, "use", "ay", 0, &use))
        return g_variant_get_data_as_bytes(use.value);
    if (!*error)
        fail("old", error);
    return NULL;
}

bool predecessor_make_way(int channel, char **error)
{
    bool may_serve = say_only(channel, "started") && hear_only(channel, "serve", 0);
    if (may_serve) /* else the old process waits for it to close with the state file */
        close(channel);
    return may_serve || fail("old", error);
}
