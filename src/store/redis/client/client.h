/* Runs scripts on Redis, be it standalone, behind Sentinel or a Cluster. It lives on one libuv
 * loop, whose thread alone may call it, and never blocks that loop. It knows nothing of rate
 * limits. */
#ifndef RATION_STORE_REDIS_CLIENT_CLIENT_H
#define RATION_STORE_REDIS_CLIENT_CLIENT_H

#include <glib.h>
#include <ration/engine.h>
#include <uv.h>

#define RN_SLOT_COUNT 16384 /* of a Cluster */

typedef struct rn_redis rn_redis;

typedef struct rn_redis_options {
    const char *url;
    const char *const *scripts; /* their sources, NULL-terminated; they outlast the client */
    int64_t timeout_us;         /* how long a server may stay silent before it counts as down */

    /* May be NULL. What a script answers when it did nothing, as its deadline had passed. */
    const char *late_reply;

    /* One line an event, never with a password, and not repeated while a state lasts. */
    void (*log)(void *context, bool is_warning, const char *line);

    /* Called once, when the first attempt to reach Redis has succeeded or failed. */
    void (*settled)(void *context);

    /* May be NULL. Called when any server becomes ready for calls, or is so again. */
    void (*connected)(void *context);

    /* May be NULL. Called when the login is turned down or TLS fails: waiting mends neither. */
    void (*turned_down)(void *context);

    /* May be NULL. Each message on that channel is heard, and NULL when a subscription begins. */
    const char *channel;
    void (*heard)(void *context, const char *message);
    void *context;
} rn_redis_options;

typedef struct rn_redis_reply {
    const char *failure; /* NULL if the script ran and answered */
    ration_text text;    /* a bulk string */
    int64_t integer;
    bool spans_slots; /* it failed for that alone, and did not run */
    bool is_moving;   /* likewise: its slot is on the move, and one of its keys does not exist */
} rn_redis_reply;

/* Lives in the caller's memory, from rn_redis_run until `done`. */
typedef struct rn_redis_call {
    unsigned script; /* its index in the options */
    unsigned slot;   /* of its keys; only a Cluster cares */

    /* For how long a silent server it waits, or 0 for the timeout. Its turn may take any time. */
    uint64_t patience_ns;
    unsigned work_us; /* about how long it keeps the server busy */
    bool is_followed; /* the next call for its slot must not run first, even if this one is late */
    bool is_chore;    /* one of a few, which waits for no other's turn */
    bool
        can_split; /* it hears that its slot `is_moving`, where another waits for the end of that */

    /* Appends what follows the script in EVALSHA as RESP bulk strings, and returns how many. It is
     * called each time that the call is sent, with the present and a deadline on that server's
     * clock, in Unix microseconds. The call is not given up before that deadline. The estimate errs
     * towards later. */
    size_t (*write)(struct rn_redis_call *call, int64_t now_us, int64_t deadline_us, GString *out);

    /* Called once, and never from inside rn_redis_run. The reply lasts until it
     * returns. It may run further calls. */
    void (*done)(struct rn_redis_call *call, const rn_redis_reply *reply);

    GList link; /* private from here on */
    uint64_t deadline_ns;
    const char *failure;
} rn_redis_call;

/* NULL, with `error` to be freed, if the URL or a file that it names is wrong. Redis may be down.
 */
rn_redis *rn_redis_new(uv_loop_t *loop, const rn_redis_options *options, char **error);

/* Fails the calls that are left. The loop then frees the client, which no longer keeps it running.
 */
void rn_redis_close(rn_redis *redis);

/* Calls for one slot are sent in the order given, as fast as their server answers. One that may
 * have run is never sent again. While its server is down, a call fails without waiting. */
void rn_redis_run(rn_redis *redis, rn_redis_call *call);

/* For any thread: whether the keys of a call must share a slot, as on a Cluster or behind a proxy
 * with several shards. False until known, which may be only when a call `spans_slots`. */
bool rn_redis_is_sharded(const rn_redis *redis);

/* Whether a call for the slot has a server to go to. */
bool rn_redis_can_reach(const rn_redis *redis, unsigned slot);

/* Whether the present subscription has brought a message, and so is known to work. */
bool rn_redis_is_listening(const rn_redis *redis);

/* While it rests, the client asks for clocks and a Cluster's map only once a minute. */
void rn_redis_set_resting(rn_redis *redis, bool is_resting);

/* Whether every known master is reachable. */
bool rn_redis_is_up(const rn_redis *redis);

#endif
