/* One connection's state, shared by http.c, which reads requests, and http_exchange.c, which
 * orders their replies. */
#ifndef RATION_SERVER_HTTP_SESSION_H
#define RATION_SERVER_HTTP_SESSION_H

#include "server/http/job.h"
#include "server/http/reply.h"
#include "server/http/route.h"

struct http_context {
    http_settings settings;
    char *host;
    decider *decider;
    http_writer writer;
    GString *scratch;
    http_message *spare_message; /* or NULL while a session has it */
    size_t held_size;            /* see hold_budget.h */
};

/* The replies that a connection owes. All zero when there are none. */
typedef struct reply_queue {
    decision_round *round;
    http_job *job;     /* of the last reply, or NULL */
    size_t claimed;    /* requests of the round that belong to a reply in the queue */
    size_t next_entry; /* the first reply not yet written: its place in the memo */
    size_t next_decision;
    size_t given_count; /* decisions of that reply that its route has had */
    GString *body;      /* what it has made of them and has not been sent, or NULL */
    bool is_streaming;  /* the head of that reply has been sent */
    bool is_cut_short;  /* by a reply that ends with the connection */
    int64_t held_us;    /* since the decisions */
    size_t held_size;
} reply_queue;

typedef struct http_session {
    http_context *context;
    net_link link;
    http_message *message;   /* only during a request */
    const http_route *route; /* of that message, once its head has come; may be NULL */
    reply_queue queue;

    /* Of the reply being made. `out` is NULL if it must join the queue. */
    http_manner manner;
    GString *out;

    bool closing;
    bool draining;
    bool is_relayed;
} http_session;

/* For the reply to the session's message. With `out`, the queue must be empty. */
http_exchange http_exchange_begin(http_session *session, GString *out);

void reply_queue_add_written(reply_queue *queue, ration_text reply);

/* Writes the replies that are ready, and empties the queue if that is all of them. If it
 * `is_last`, its last reply ends the connection, unless that was worded before. */
void reply_queue_flush(http_session *session, bool is_last, GString *out);

void reply_queue_clear(http_session *session);

#endif
