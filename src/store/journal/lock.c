#include "store/journal/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Closing any descriptor of a file drops all of the process's POSIX locks on it, and so SQLite's.
 * A second engine of this process must therefore be turned away before it opens the file. */
static pthread_mutex_t held_lock = PTHREAD_MUTEX_INITIALIZER;
static GSList *held_descriptors;

static bool is_held_here(const char *path)
{
    struct stat wanted;
    if (stat(path, &wanted) != 0)
        return false;
    for (GSList *item = held_descriptors; item; item = item->next) {
        struct stat held;
        if (fstat(GPOINTER_TO_INT(item->data), &held) == 0 && held.st_dev == wanted.st_dev &&
            held.st_ino == wanted.st_ino)
            return true;
    }
    return false;
}

static int open_locked(const char *path, int *descriptor)
{
    if (is_held_here(path))
        return EWOULDBLOCK;
    *descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOCTTY, S_IRUSR | S_IWUSR);
    if (*descriptor < 0)
        return errno;
    if (flock(*descriptor, LOCK_EX | LOCK_NB) != 0) {
        int cause = errno;
        close(*descriptor);
        return cause;
    }
    held_descriptors = g_slist_prepend(held_descriptors, GINT_TO_POINTER(*descriptor));
    return 0;
}

int rn_lock_file(const char *path)
{
    int descriptor = -1;
    pthread_mutex_lock(&held_lock);
    int cause = open_locked(path, &descriptor);
    pthread_mutex_unlock(&held_lock);
    errno = cause;
    return cause ? -1 : descriptor;
}

void rn_unlock_file(int descriptor)
{
    pthread_mutex_lock(&held_lock);
    held_descriptors = g_slist_remove(held_descriptors, GINT_TO_POINTER(descriptor));
    close(descriptor);
    pthread_mutex_unlock(&held_lock);
}
