#include "server/watch.h"

#include "server/log.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#define QUIET_US 500000

/* With the time between two looks on either side, a change waits for two seconds at most. */
#define LONGEST_WAIT_US 1500000

void watch_set(file_watch *watch, rn_sources *sources)
{
    rn_sources_release(watch->sources);
    g_free(watch->seen);
    *watch = (file_watch){.sources = sources};
}

/* Half a policy can be a valid one, which would drop rules and their use. The kernel refuses a read
 * lease with EAGAIN while anyone has the file open for writing, though it tells only the file's
 * owner and root. */
static gboolean is_being_written(const void *path, const void *unused G_GNUC_UNUSED)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return FALSE;
    struct statfs system;
    bool is_busy = fcntl(fd, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
    /* Network file systems also say so whenever their server has not delegated the file. */
    bool is_sure = fstatfs(fd, &system) == 0 && system.f_type != NFS_SUPER_MAGIC &&
                   system.f_type != CIFS_SUPER_MAGIC && system.f_type != SMB2_SUPER_MAGIC;
    close(fd);
    return is_busy && is_sure;
}

static bool has_spare_descriptor(void)
{
    int fd = open("/", O_PATH | O_CLOEXEC);
    return fd >= 0 && close(fd) == 0;
}

bool watch_is_due(file_watch *watch)
{
    if (!watch->sources || watch->sources->has_stream)
        return false;
    g_autofree char *stamp = rn_sources_stamp_now(watch->sources);
    if (watch->sources->lacked_descriptor ? !has_spare_descriptor()
                                          : g_str_equal(stamp, watch->sources->stamp->str))
        return false;
    int64_t now_us = g_get_monotonic_time();
    if (!watch->seen)
        watch->waits_since_us = now_us;
    if (g_strcmp0(stamp, watch->seen) != 0) {
        g_free(watch->seen);
        watch->seen = g_steal_pointer(&stamp);
        watch->seen_since_us = now_us;
    }
    bool is_overdue = now_us - watch->waits_since_us >= LONGEST_WAIT_US;
    if (!is_overdue && now_us - watch->seen_since_us < QUIET_US)
        return false;
    const GPtrArray *paths = watch->sources->paths;
    guint index;
    if (!g_ptr_array_find_with_equal_func((GPtrArray *)paths, NULL, is_being_written, &index))
        return true;
    if (is_overdue && !watch->has_warned)
        log_warning("a reload waits until %s is closed by its writer", (char *)paths->pdata[index]);
    watch->has_warned |= is_overdue;
    return false;
}
