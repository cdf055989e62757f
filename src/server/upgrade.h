/* The talk between a server and the new process that it starts to take its place.
 *
 *   old                         new
 *   "format"   ------------->   ends, unless it knows that number
 *   "ports"    ------------->   reads its flags, policy and certificates, and tries Redis
 *   still serves  <----------   "loaded"
 *   stops deciding, and closes its stores
 *   "use"      ------------->   makes its engine, and starts its threads
 *              <-------------   "started"
 *   "serve"    ------------->   accepts, and decides
 *
 * So the two never decide at once. Until "serve" the new one has decided nothing, and the old one
 * can kill it and start again from the same use. A change to any parcel takes a new format.
 *
 * A function that fails gives a sentence in `error` to g_free. */
#ifndef RATION_SERVER_UPGRADE_H
#define RATION_SERVER_UPGRADE_H

#include "server/ports.h"

#include <sys/types.h>

/* ---- In the old process ---- */

typedef struct successor {
    pid_t process;
    int channel;
} successor;

/* Up to "loaded". It gives up if SIGTERM or SIGINT is pending. After a failure of this or the next,
 * the new process has ended. */
bool successor_start(successor *self, char **command, const server_ports *ports, char **error);

/* From "use" to "serve". */
bool successor_take_over(successor *self, GBytes *snapshot, char **error);

/* In place of that. */
void successor_dismiss(successor *self);

/* ---- In the new process ---- */

/* The channel to the old process, or -1 if no upgrade started this one. Before any other thread. */
int predecessor_channel(void);

/* From "format" to "use". Gives the snapshot, or NULL. */
GBytes *predecessor_hand_over(int channel, const server_options *options, server_ports *ports,
                              char **error);

/* From "started" to "serve". */
bool predecessor_make_way(int channel, char **error);

#endif
