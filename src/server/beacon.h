/* How `ration health --pid` learns where a server listens. The server holds a file in memory open,
 * which others find through /proc. So it needs no writable folder, and cannot outlive its server.
 */
#ifndef RATION_SERVER_BEACON_H
#define RATION_SERVER_BEACON_H

#include "server/ports.h"

#include <sys/types.h>

/* Names the listener that tells most about health. Gives a descriptor to close when this process
 * stops serving, or -1 with errno set. */
int beacon_open(const server_ports *ports);

/* Looks at `process`, and then at those below it that see the caller's files, as a container's
 * server may be the child of an init or a shell. Gives unix:PATH or an http[s] URL to g_free, or
 * NULL if none of them serves. */
char *beacon_find(pid_t process, server_listener *listener);

#endif
