/* What passes between a connection and the protocol spoken on it. A session is a protocol's state
 * for one connection. It sees only bytes, and every call comes on the connection's thread. */
#ifndef RATION_SERVER_NET_SESSION_H
#define RATION_SERVER_NET_SESSION_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

typedef enum net_state {
    NET_IDLE,    /* between requests */
    NET_PARTIAL, /* part of a request has come */
    NET_WAITING, /* a reply is owed, and the session will resume its link when it has it */
    NET_DONE     /* the connection closes once the output has left */
} net_state;

typedef enum net_cutoff {
    NET_TIMED_OUT,
    NET_HUNG_UP
} net_cutoff;

/* A session's way to ask for a `receive` though no bytes came. Not for use inside a call below. */
typedef struct net_link {
    void (*resume)(void *connection);
    void *connection;
    const struct sockaddr *peer; /* AF_UNIX, AF_INET or AF_INET6; it outlasts the session */
} net_link;

/* What a session needs to go on in another process. */
typedef struct net_luggage {
    GVariantDict *state; /* a later version may add entries, and must do without them */
    GString *input;      /* that has been read and not served, in the clear */
    struct rn_tls *tls;  /* or NULL */
    GString *sealed;     /* input that `tls` has yet to see */
} net_luggage;

typedef struct net_protocol {
    void *(*open)(void *context, net_link link);

    /* Takes bytes, which may be none, appends the replies that are ready to `out`, and returns how
     * many bytes it took. The rest is offered again later. An idle or partial session takes at
     * least one, and stops after a bounded amount of work and output. */
    size_t (*receive)(void *session, const char *data, size_t size, GString *out);

    net_state (*state)(const void *session);

    /* About the bytes that it keeps for replies that it has yet to make. May be NULL. */
    size_t (*held_size)(const void *session);

    /* The rest of a partial request will not come. Leaves the session done. */
    void (*cut_off)(void *session, net_cutoff cause, GString *out);

    /* The server is stopping, and closes the connection once it is idle. A `receive` follows. */
    void (*drain)(void *session);

    /* An idle or partial connection is about to close; appends any last bytes. May be NULL. */
    void (*take_leave)(void *session, GString *out);

    /* For an upgrade, a protocol has either the next two or the third. */

    /* Of an idle or partial session, which is closed next. It has not taken `data`. A session that
     * can be packed takes no input while it waits. */
    void (*pack)(void *session, const char *data, size_t size, net_luggage *luggage);

    /* Of a new session, which is then given the input. One that `is_relayed` keeps an earlier
     * process alive, so it should end when its client can take that. */
    void (*unpack)(void *session, GVariantDict *state, bool is_relayed);

    /* Asks the client to connect again. Once that `is_final`, the session submits no more requests,
     * and tells the client to repeat them. A `receive` follows. */
    void (*send_away)(void *session, bool is_final);

    /* May come in any state. */
    void (*close)(void *session);

    /* Appends the reply, in the clear, to a client that speaks without TLS where it must. The
     * session has received nothing, and never will. May be NULL. */
    void (*needs_tls_reply)(void *session, GString *out);

    bool announces_end;  /* after `drain`, it tells the client to send no more */
    size_t session_size; /* about what a busy one holds besides its input; 0 if that is little */
    uint64_t idle_timeout_ms;
    uint64_t request_timeout_ms; /* from a request's first byte to its last */
} net_protocol;

#endif
