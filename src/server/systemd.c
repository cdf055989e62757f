#include "server/systemd.h"

#include "server/log.h"

#include <errno.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

void systemd_note_serving(pid_t process)
{
    const char *name = g_getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t size = name ? g_strlcpy(address.sun_path, name, sizeof address.sun_path) : 0;
    if (!size || size >= sizeof address.sun_path)
        return;
    if (*name == '@')
        address.sun_path[0] = '\0';
    /* The package's postinst goes by the status. */
    g_autofree char *news = g_strdup_printf("MAINPID=%d\nREADY=1\nSTATUS=Serving", process);
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || sendto(fd, news, strlen(news), MSG_NOSIGNAL, (struct sockaddr *)&address,
                         (socklen_t)(offsetof(struct sockaddr_un, sun_path) + size)) < 0)
        log_warning("cannot notify systemd at %s: %s", name, g_strerror(errno));
    if (fd >= 0)
        close(fd);
}
