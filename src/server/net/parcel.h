/* A value and some descriptors, sent whole to another process over a SOCK_SEQPACKET socket. */
#ifndef RATION_SERVER_NET_PARCEL_H
#define RATION_SERVER_NET_PARCEL_H

#include <glib.h>
#include <stdbool.h>

#define NET_PARCEL_MAX_FDS 16

typedef struct net_parcel {
    GVariant *value;
    int fds[NET_PARCEL_MAX_FDS];
    size_t fd_count;
} net_parcel;

/* Waits for room. It uses up a floating value, and leaves the descriptors open. False sets errno.
 */
bool net_parcel_send(int channel, GVariant *value, const int *fds, size_t fd_count);

/* Never waits. False sets errno: EAGAIN if nothing has come, EPIPE if nothing will, and EBADMSG if
 * a parcel came that has another type or lost a descriptor. */
bool net_parcel_receive(int channel, const char *type, net_parcel *parcel);

/* Leaves -1 in the descriptor's place. Gives -1 if there is no such descriptor. */
int net_parcel_take_fd(net_parcel *parcel, size_t index);

void net_parcel_clear(net_parcel *parcel);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(net_parcel, net_parcel_clear)

#endif
