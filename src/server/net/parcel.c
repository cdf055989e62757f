/* The value travels in a memory file, the first descriptor, so it may have any size. */
#include "server/net/parcel.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union fd_room {
    struct cmsghdr alignment;
    char bytes[CMSG_SPACE((1 + NET_PARCEL_MAX_FDS) * sizeof(int))];
} fd_room;

static bool store(int file, GVariant *value)
{
    size_t size = g_variant_get_size(value);
    if (ftruncate(file, (off_t)size) != 0)
        return false;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED)
        return false;
    g_variant_store(value, memory);
    munmap(memory, size);
    return true;
}

static bool send_fds(int channel, int file, const int *fds, size_t fd_count)
{
    fd_room room = {0};
    size_t size = (1 + fd_count) * sizeof(int);
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = room.bytes,
                             .msg_controllen = CMSG_SPACE(size)};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &file, sizeof file);
    if (fd_count)
        memcpy(CMSG_DATA(rights) + sizeof file, fds, fd_count * sizeof(int));
    return TEMP_FAILURE_RETRY(sendmsg(channel, &message, MSG_NOSIGNAL)) == 1;
}

bool net_parcel_send(int channel, GVariant *value, const int *fds, size_t fd_count)
{
    GVariant *typed = g_variant_ref_sink(g_variant_new_variant(value));
    int file = memfd_create("ration-parcel", MFD_CLOEXEC);
    bool is_sent = file >= 0 && store(file, typed) && send_fds(channel, file, fds, fd_count);
    int cause = errno;
    if (file >= 0)
        close(file);
    g_variant_unref(typed);
    errno = cause;
    return is_sent;
}

static GVariant *load(int file)
{
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(file, FALSE, NULL);
    close(file);
    if (!mapped)
        return NULL;
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(mapped);
    g_autoptr(GVariant) typed =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE_VARIANT, bytes, FALSE));
    return g_variant_get_variant(typed);
}

bool net_parcel_receive(int channel, const char *type, net_parcel *parcel)
{
    *parcel = (net_parcel){0};
    fd_room room;
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = room.bytes,
                             .msg_controllen = CMSG_LEN((1 + NET_PARCEL_MAX_FDS) * sizeof(int))};
    ssize_t size = recvmsg(channel, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size <= 0) {
        errno = size == 0 || errno == ECONNRESET ? EPIPE : errno;
        return false;
    }
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    if (rights && rights->cmsg_len > CMSG_LEN(0)) {
        int file;
        memcpy(&file, CMSG_DATA(rights), sizeof file);
        parcel->fd_count = (rights->cmsg_len - CMSG_LEN(sizeof file)) / sizeof(int);
        memcpy(parcel->fds, CMSG_DATA(rights) + sizeof file, parcel->fd_count * sizeof(int));
        parcel->value = load(file);
    }
    if (parcel->value && !(message.msg_flags & MSG_CTRUNC) &&
        g_variant_is_of_type(parcel->value, G_VARIANT_TYPE(type)))
        return true;
    net_parcel_clear(parcel);
    errno = EBADMSG;
    return false;
}

int net_parcel_take_fd(net_parcel *parcel, size_t index)
{
    return index < parcel->fd_count ? g_steal_fd(&parcel->fds[index]) : -1;
}

void net_parcel_clear(net_parcel *parcel)
{
    g_clear_pointer(&parcel->value, g_variant_unref);
    while (parcel->fd_count) {
        if (parcel->fds[--parcel->fd_count] >= 0)
            close(parcel->fds[parcel->fd_count]);
    }
}
