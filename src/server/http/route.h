/* What a path of an HTTP listener does. Layers above bring routes of their own in http_settings.
 * Every call here comes on the connection's thread, and replies leave in request order. */
#ifndef RATION_SERVER_HTTP_ROUTE_H
#define RATION_SERVER_HTTP_ROUTE_H

#include "server/http/http.h"
#include "server/http/message.h"

#define HTTP_JSON_TYPE "application/json"
#define HTTP_PROBLEM_TYPE "application/problem+json"

enum {
    METHOD_GET = 1, /* and HEAD, whose reply loses its body */
    METHOD_POST = 2,
    METHOD_DELETE = 4,
    METHOD_OTHER = 8,
    METHOD_ANY = 15
};

typedef enum http_access {
    ACCESS_LOOPBACK_OR_TOKEN, /* as the next, and refused off loopback while no token is set */
    ACCESS_TOKEN_IF_SET,
    ACCESS_ANYONE
} http_access;

typedef struct http_exchange http_exchange;

struct http_route {
    const char *path;
    bool is_prefix; /* of the paths that it serves; the first route that fits is taken */
    unsigned methods;
    http_access access;

    /* The headers are an end user's, sent on by a proxy. So the rules for browsers do not apply,
     * and the route is served as soon as the head has come, with no body. */
    bool is_for_proxies;

    /* A page that changes nothing as it opens, so another site may link to it. */
    bool may_be_linked;

    /* Its `finish` may be called several times, each with the next few decisions, and then adds to
     * `body`. It answers, with 200 and this type, only in the call that `is_last`. May be NULL. */
    const char *streamed_type;

    /* Must call one of http_answer, http_refuse, http_answer_when_decided, http_answer_after. */
    void (*serve)(http_exchange *exchange);

    /* Follows the last two of those. Must call http_answer or http_refuse, unless it is held. */
    void (*finish)(http_exchange *exchange);

    const void *data; /* for the two functions */
};

/* It and all that it points to last for one call of `serve` or `finish`. */
struct http_exchange {
    const http_route *route;
    const http_settings *settings;
    void *context;    /* the settings' `route_context` */
    bool is_draining; /* the server is stopping */
    GString *scratch;

    /* The reply, empty at first. `headers` takes whole lines, each ending in CRLF. */
    GString *body;
    GString *headers;

    /* In `serve`. */
    http_message *message;
    const struct sockaddr *peer;
    request_list *requests; /* add to it only; it may hold those of earlier messages */

    /* In `finish`. */
    ration_text memo; /* not aligned */
    size_t decision_count;
    size_t earlier_count;   /* of the decisions that earlier calls had */
    bool is_first, is_last; /* see `streamed_type` */
    void *job;

    struct http_session *session; /* private */
};

/* Replies with `body` and `headers` as they are; `content_type` may be NULL. Requests that `serve`
 * added are dropped. */
void http_answer(http_exchange *exchange, request_status status, const char *content_type);

/* The same with an RFC 9457 body in place of `body`. */
void http_refuse(http_exchange *exchange, request_status status, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void http_refuse_for(http_exchange *exchange, const request_problem *problem);

/* `finish` runs once the requests that `serve` added, if any, are decided. It gets a copy of the
 * memo, which may be empty. */
void http_answer_when_decided(http_exchange *exchange, const void *memo, size_t memo_size);

/* In `finish`: the answers to those requests, counted from 0. */
ration_decision *http_decision(const http_exchange *exchange, size_t index);
ration_op http_decision_op(const http_exchange *exchange, size_t index);

/* Runs `work` on a thread of libuv's pool, where it may wait, and then `finish` with `job`. Last
 * comes `free_job`, on this thread, even if the client has gone and `finish` never ran. The loop
 * does not end before that. */
void http_answer_after(http_exchange *exchange, void (*work)(void *job), void *job,
                       GDestroyNotify free_job);

typedef enum http_hold_result {
    HOLD_OVER,   /* that much time has passed: answer now */
    HOLD_BEGUN,  /* return with nothing written; `finish` will be called again */
    HOLD_REFUSED /* this thread holds too many replies: answer now */
} http_hold_result;

/* In `finish`: keeps the reply back until `delay_us` after the decisions. */
http_hold_result http_hold(http_exchange *exchange, int64_t delay_us);

#endif
