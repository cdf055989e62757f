/* One Redis server: keeps a connection to it that is ready for scripts, and logs when it cannot. */
#ifndef RATION_STORE_REDIS_CLIENT_NODE_H
#define RATION_STORE_REDIS_CLIENT_NODE_H

#include "store/redis/client/handshake.h"
#include "store/redis/client/link.h"

#define RN_RESTING_GAP_MS 60000

typedef enum rn_node_state {
    RN_NODE_PREPARING, /* on its first attempt, or loading the scripts again: calls wait */
    RN_NODE_UP,
    RN_NODE_DOWN
} rn_node_state;

typedef struct rn_redis_node rn_redis_node;

typedef struct rn_node_owner {
    const rn_redis_settings *settings;
    void (*changed)(struct rn_node_owner *owner, rn_redis_node *node); /* its state did */
    bool has_warned_of_eviction, is_resting;
} rn_node_owner;

/* The calls for one node. See calls.c. */
typedef struct rn_lane {
    GQueue queued;
    uint64_t work_us;      /* of those that await a reply */
    size_t followed_count; /* among those */
    uint64_t due_ns;       /* their deadline, while any is followed */
} rn_lane;

struct rn_redis_node {
    uv_timer_t timer; /* first, as libuv hands back this pointer */
    rn_node_owner *owner;
    rn_redis_address address;
    char *name;
    rn_node_state state;
    rn_redis_link *link; /* NULL between attempts */
    rn_server_clock clock;
    int64_t round_trip_us; /* the shortest so far */
    bool is_in_cluster;
    rn_lane lane;
    uint64_t wanted_ms; /* for the owner: when it last had a use for the node */

    /* Private. */
    bool has_loaded; /* the handshake is over */
    bool is_greeting, has_ever_greeted, skips_hello;
    unsigned hang_up_count; /* during the greeting, in a row */
    unsigned loading_count;
    uint64_t attempted_ms, backoff_ms, asked_time_ms;
    char *complaint; /* the one logged, while it is down */
};

rn_redis_node *rn_redis_node_new(rn_node_owner *owner, const char *host, unsigned port);
void rn_redis_node_free(rn_redis_node *node);

/* Ends the connection, and tries again later. */
void rn_redis_node_fail(rn_redis_node *node, const char *reason);

/* For when the estimate of its clock may be wrong. */
void rn_redis_node_read_clock(rn_redis_node *node);

/* It is up again only after every command sent so far has its reply. */
void rn_redis_node_reload_scripts(rn_redis_node *node);

#endif
