#include "server/beacon.h"

#include <glib.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* The file holds a digit for the listener, and then its URL. */
#define FILE_NAME "ration-listener"
#define LINK_TEXT "/memfd:" FILE_NAME " (deleted)"

enum {
    MAX_ANCESTORS = 64
};

/* The admin listener still has room when clients have taken every connection. */
static const server_listener preferred[LISTENER_COUNT] = {LISTENER_ADMIN, LISTENER_HTTP,
                                                          LISTENER_RESP, LISTENER_GRPC};

static bool takes_ipv6_only(int fd)
{
    int is_on = 0;
    socklen_t size = sizeof is_on;
    return getsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &is_on, &size) == 0 && is_on;
}

/* Many containers can listen on [::], and yet have no address ::1. */
static char *url_of(const net_socket *listening, bool has_tls)
{
    if (listening->path) {
        g_autofree char *path = g_canonicalize_filename(listening->path, NULL);
        return g_strconcat(NET_UNIX_PREFIX, path, NULL);
    }
    GString *url = g_string_new(listening->address);
    g_string_replace(url, "%", "%25", 1);
    g_string_replace(url, "[::]", takes_ipv6_only(listening->fd) ? "[::1]" : "127.0.0.1", 1);
    if (g_str_has_prefix(url->str, "0.0.0.0:"))
        g_string_replace(url, "0.0.0.0", "127.0.0.1", 1);
    return g_string_free(g_string_prepend(url, has_tls ? "https://" : "http://"), FALSE);
}

int beacon_open(const server_ports *ports)
{
    const server_listener *listener = preferred;
    while (listener < preferred + LISTENER_COUNT - 1 && !ports->sockets[*listener])
        listener++;
    g_autofree char *url = url_of(ports->sockets[*listener], ports->tls[*listener] != NULL);
    int fd = memfd_create(FILE_NAME, MFD_CLOEXEC);
    if (fd >= 0 && dprintf(fd, "%d%s", (int)*listener, url) < 0)
        close(g_steal_fd(&fd));
    return fd;
}

static char *read_beacon(pid_t process, server_listener *listener)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", process);
    g_autoptr(GDir) descriptors = g_dir_open(folder, 0, NULL);
    for (const char *name; descriptors && (name = g_dir_read_name(descriptors));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *target = g_file_read_link(path, NULL);
        g_autofree char *text = NULL;
        if (g_strcmp0(target, LINK_TEXT) == 0 && g_file_get_contents(path, &text, NULL, NULL) &&
            *text >= '0' && *text < '0' + LISTENER_COUNT) {
            *listener = (server_listener)(*text - '0');
            return g_strdup(text + 1);
        }
    }
    return NULL;
}

static pid_t parent_of(pid_t process)
{
    static const char label[] = "\nPPid:";
    g_autofree char *path = g_strdup_printf("/proc/%d/status", process);
    g_autofree char *status = NULL;
    const char *line =
        g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, label) : NULL;
    return line ? (pid_t)g_ascii_strtoll(line + strlen(label), NULL, 10) : 0;
}

/* A process that an engine starts in a running container has no parent there, and counts as below
 * process 1. */
static bool is_below(pid_t process, pid_t ancestor)
{
    for (int i = 0; i < MAX_ANCESTORS && process > 1 && process != ancestor; i++)
        process = parent_of(process);
    return process == ancestor || ancestor == 1;
}

/* A container that shares its host's processes also sees the servers of other containers. */
static bool shares_mounts(pid_t process)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/ns/mnt", process);
    g_autofree char *theirs = g_file_read_link(path, NULL);
    g_autofree char *ours = g_file_read_link("/proc/self/ns/mnt", NULL);
    return g_strcmp0(theirs, ours) == 0;
}

char *beacon_find(pid_t process, server_listener *listener)
{
    char *url = read_beacon(process, listener);
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    for (const char *name; !url && processes && (name = g_dir_read_name(processes));) {
        pid_t other = (pid_t)g_ascii_strtoll(name, NULL, 10);
        if (other > 0 && is_below(other, process) && shares_mounts(other))
            url = read_beacon(other, listener);
    }
    return url;
}
