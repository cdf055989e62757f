#include "server/ports.h"

#include <unistd.h>

static const char *const alpn_names[LISTENER_COUNT] = {
    [LISTENER_GRPC] = "h2", [LISTENER_ADMIN] = "http/1.1", [LISTENER_HTTP] = "http/1.1"};

/* A Unix socket is guarded by its file's permissions, and never has TLS. */
static bool open_port(server_ports *ports, server_listener listener, const server_options *options,
                      char **error)
{
    net_socket **listening = &ports->sockets[listener];
    if (!*listening)
        *listening = net_socket_listen(options->addresses[listener], error);
    if (!*listening && listener == LISTENER_ADMIN) {
        g_autofree char *cause = *error;
        *error = g_strconcat("--admin: ", cause, NULL);
    }
    if (!*listening)
        return false;
    if (ports->tls[listener] || !options->tls_cert_path || (*listening)->path)
        return true;
    ports->tls[listener] = rn_tls_server_new(options->tls_cert_path, options->tls_key_path,
                                             alpn_names[listener], error);
    return ports->tls[listener] != NULL;
}

bool ports_open(server_ports *ports, const server_options *options, char **error)
{
    for (server_listener i = 0; i < LISTENER_COUNT; i++) {
        if (options->addresses[i] && !open_port(ports, i, options, error))
            return false;
    }
    return true;
}

void ports_own_files(server_ports *ports, bool owns)
{
    for (size_t i = 0; i < LISTENER_COUNT; i++) {
        if (ports->sockets[i])
            ports->sockets[i]->owns_file = owns;
    }
}

void ports_close_sockets(server_ports *ports)
{
    for (size_t i = 0; i < LISTENER_COUNT; i++)
        g_clear_pointer(&ports->sockets[i], net_socket_free);
}

void ports_close(server_ports *ports)
{
    ports_close_sockets(ports);
    for (size_t i = 0; i < LISTENER_COUNT; i++)
        g_clear_pointer(&ports->tls[i], rn_tls_context_free);
    if (ports->arrivals >= 0)
        close(g_steal_fd(&ports->arrivals));
}
