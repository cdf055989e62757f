/* One thread's event loop and its connections. Except where noted, only that thread may use it. */
#ifndef RATION_SERVER_NET_LOOP_H
#define RATION_SERVER_NET_LOOP_H

#include "server/net/budget.h"
#include "util/io/mailbox.h"

#include <stdatomic.h>
#include <stdbool.h>

#define NET_QUIET_MS 1000                  /* after this, a client is not about to ask again */
#define NET_DRAIN_TIMEOUT_MS 5000          /* for requests to arrive */
#define NET_DRAIN_WAITING_TIMEOUT_MS 60000 /* for replies to be made and to leave */

typedef struct net_loop {
    uv_loop_t uv;
    rn_mailbox mailbox;
    uv_timer_t sweeper;
    GQueue connections;
    net_budget partial; /* large requests that have not come whole */
    net_budget unsent;  /* what waits for a client to read */
    atomic_size_t load; /* connections here or on their way; any thread may read it */
    bool draining;
    uint64_t drain_began_ms;
    struct net_courier *courier; /* once it hands over */

    /* Shared by the connections, so that an idle one holds no buffer. */
    GString *output;
    char input[64 * 1024];
} net_loop;

/* NULL, with `error` set to a libuv code, if the system refuses. */
net_loop *net_loop_new(int *error);

/* Times out the connections that are overdue. The loop does so once a second. */
void net_loop_sweep(net_loop *loop);

/* Answers what has come and closes each connection, within the times above, so that uv_run ends. */
void net_loop_drain(net_loop *loop);

/* An upgrade is these two. The first asks the clients whose connections cannot move to connect
 * again, and says whether they have all gone; it may be repeated. After the second no session
 * submits a request, and each connection goes to the courier as soon as it is owed no reply. */
bool net_loop_send_away(net_loop *loop);
void net_loop_hand_over(net_loop *loop, struct net_courier *courier);

/* Resets each connection whose requests cannot go on until its client has read earlier replies. */
void net_loop_drop_those_behind(net_loop *loop);

/* For a loop with no connection left. It closes the handles that others put on it too, so free
 * their memory afterwards. */
void net_loop_free(net_loop *loop);

#endif
