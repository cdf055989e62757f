#include "server/net/address.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_TYPE (SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC)
#define KEEPALIVE_AFTER_S 300

bool net_is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 ==
               IN_LOOPBACKNET;
    const struct in6_addr *bits = &((const struct sockaddr_in6 *)address)->sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(bits) ||
           (IN6_IS_ADDR_V4MAPPED(bits) && bits->s6_addr[12] == IN_LOOPBACKNET);
}

/* Connections inherit these. Without probes, a client whose machine is gone would keep its place
 * for as long as its protocol lets it idle. */
static void set_tcp_options(int fd)
{
    int on = 1;
    int quiet_s = KEEPALIVE_AFTER_S;
    /* Not SO_REUSEPORT: a second server would share the port and halve every count. */
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &quiet_s, sizeof quiet_s);
}

/* The functions below return NULL, or the cause of a failure as static text. */

static const char *bind_and_listen(net_socket *listening, const struct sockaddr *address,
                                   socklen_t size)
{
    listening->fd = socket(address->sa_family, SOCKET_TYPE, 0);
    if (listening->fd < 0)
        return strerror(errno);
    if (address->sa_family != AF_UNIX)
        set_tcp_options(listening->fd);
    if (bind(listening->fd, address, size) == 0 && listen(listening->fd, SOMAXCONN) == 0)
        return NULL;
    if (errno == EADDRINUSE)
        return "the address is in use; stop what uses it, or choose another";
    return strerror(errno);
}

static bool is_stale_socket(const struct sockaddr_un *address)
{
    struct stat status;
    if (lstat(address->sun_path, &status) != 0 || !S_ISSOCK(status.st_mode))
        return false;
    int probe = socket(AF_UNIX, SOCKET_TYPE, 0);
    if (probe < 0)
        return false;
    bool refused = connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 &&
                   errno == ECONNREFUSED;
    close(probe);
    return refused;
}

static const char *listen_unix(net_socket *listening, const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!*path ||
        g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path)
        return "a socket's path must have 1 to 107 bytes";
    if (is_stale_socket(&address))
        unlink(path);
    const char *cause = bind_and_listen(listening, (struct sockaddr *)&address, sizeof address);
    if (cause)
        return cause;
    listening->address = g_strconcat(NET_UNIX_PREFIX, path, NULL);
    listening->path = g_strdup(path);
    listening->is_loopback = listening->owns_file = true;
    return NULL;
}

static const char *describe_bound(net_socket *listening)
{
    struct sockaddr_in6 room = {0}; /* for either family */
    struct sockaddr *bound = (struct sockaddr *)&room;
    socklen_t size = sizeof room;
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];
    if (getsockname(listening->fd, bound, &size) != 0)
        return strerror(errno);
    int error = getnameinfo(bound, size, host, sizeof host, port, sizeof port,
                            NI_NUMERICHOST | NI_NUMERICSERV);
    if (error)
        return gai_strerror(error);
    listening->address = g_strdup_printf(strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
    listening->is_loopback = net_is_loopback(bound);
    return NULL;
}

/* A name such as localhost may have both kinds of address, and more clients can reach IPv4. */
static const struct addrinfo *prefer_ipv4(const struct addrinfo *found)
{
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        if (each->ai_family == AF_INET)
            return each;
    }
    return found;
}

static const char *listen_tcp(net_socket *listening, const char *address)
{
    g_auto(GStrv) parts = g_regex_split_simple("^(?|\\[([^]]+)\\]|([^]:/[]+)):([0-9]+)$", address,
                                               G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
    if (g_strv_length(parts) < 3)
        return "write an address as HOST:PORT, [IPV6]:PORT or unix:PATH, such as 127.0.0.1:7429";
    const char *port = parts[2];
    if (!g_ascii_string_to_unsigned(port, 10, 0, UINT16_MAX, NULL, NULL))
        return "a port is a number from 0 to 65535";
    listening->host = g_strdup(parts[1]);

    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found;
    int error = getaddrinfo(listening->host, port, &hints, &found);
    if (error)
        return gai_strerror(error);
    const struct addrinfo *chosen = prefer_ipv4(found);
    const char *cause = bind_and_listen(listening, chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(found);
    return cause ? cause : describe_bound(listening);
}

net_socket *net_socket_listen(const char *address, char **error)
{
    net_socket *listening = g_new0(net_socket, 1);
    listening->fd = -1;
    const char *cause = g_str_has_prefix(address, NET_UNIX_PREFIX)
                            ? listen_unix(listening, address + strlen(NET_UNIX_PREFIX))
                            : listen_tcp(listening, address);
    if (!cause)
        return listening;
    g_autofree char *escaped = g_strescape(address, NULL);
    *error = g_strdup_printf("cannot listen on \"%s\": %s", escaped, cause);
    net_socket_free(listening);
    return NULL;
}

net_socket *net_socket_copy(const net_socket *listening)
{
    int fd = fcntl(listening->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return NULL;
    net_socket *copy = g_new(net_socket, 1);
    *copy = (net_socket){.fd = fd,
                         .address = g_strdup(listening->address),
                         .host = g_strdup(listening->host),
                         .path = g_strdup(listening->path),
                         .is_loopback = listening->is_loopback};
    return copy;
}

void net_socket_free(net_socket *listening)
{
    if (listening->path && listening->owns_file)
        unlink(listening->path);
    if (listening->fd >= 0)
        close(listening->fd);
    g_free(listening->address);
    g_free(listening->host);
    g_free(listening->path);
    g_free(listening);
}
