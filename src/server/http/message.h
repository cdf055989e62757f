/* One HTTP/1 request, gathered from bytes as they come. */
#ifndef RATION_SERVER_HTTP_MESSAGE_H
#define RATION_SERVER_HTTP_MESSAGE_H

#include "server/request/problem.h"

#include <llhttp.h>

#define HTTP_MAX_HEAD_SIZE (64 * 1024) /* the request line and the headers */
#define HTTP_MAX_BODY_SIZE (1024 * 1024)

/* The headers that Ration reads. None of them may be repeated, unless the body is skipped. */
typedef enum http_header {
    HEADER_HOST,
    HEADER_CONTENT_TYPE,
    HEADER_CONTENT_ENCODING,
    HEADER_TRANSFER_ENCODING,
    HEADER_EXPECT,
    HEADER_ORIGIN,
    HEADER_SEC_FETCH_SITE,
    HEADER_IDEMPOTENCY_KEY,
    HEADER_COUNT
} http_header;

/* What a request decides about the form of its reply. */
typedef struct http_manner {
    bool omit_body;
    bool keep_alive;
    bool is_http_1_0;
} http_manner;

typedef enum http_progress {
    MESSAGE_PARTIAL,
    MESSAGE_HAS_HEAD,        /* go on with http_message_begin_body or http_message_skip_body */
    MESSAGE_AWAITS_CONTINUE, /* partial, and the client wants "100 Continue" */
    MESSAGE_COMPLETE,
    MESSAGE_BROKEN /* see `problem`; what follows on the connection cannot be read */
} http_progress;

/* A header's place in the head. Its value follows its name. */
typedef struct http_field {
    uint32_t start;
    uint32_t name_size;
    uint32_t value_size;
} http_field;

typedef struct http_message {
    /* Once the head has come. An absent header has NULL data. */
    llhttp_method_t method;
    ration_text path;
    ration_text query;
    ration_text headers[HEADER_COUNT];
    http_manner manner;

    /* Private. */
    http_field field;     /* of the header being read */
    const char *repeated; /* the name of one of `headers` that came twice, or NULL */
    size_t target_size;
    size_t head_size;   /* as sent */
    size_t framed_size; /* of the body as sent */
    char last_byte;
    bool has_head;

    /* A reset fills what is above with zeros, and has a cheaper way for each of these. */
    GString *body;
    request_problem problem;

    /* Private. */
    llhttp_t parser;
    GString *head;   /* the target, and then each header's name and value */
    GString *raw;    /* see http_message_keep */
    GString *fields; /* an http_field for each header */
} http_message;

http_message *http_message_new(void);
void http_message_free(http_message *message);

/* Makes it ready for the next request. */
void http_message_reset(http_message *message);

/* The bytes that its buffers take, which a reset does not give back. */
size_t http_message_memory(const http_message *message);

/* Takes bytes off the front of `input`, and none beyond the end of the request. */
http_progress http_message_read(http_message *message, ration_text *input);

/* Checks what the head says of the body, and reads on. */
http_progress http_message_begin_body(http_message *message, ration_text *input);

/* Completes the message at its head. If that announces a body, which may or may not follow, the
 * connection cannot be kept alive. */
http_progress http_message_skip_body(http_message *message);

/* Given all the bytes that left a message partial, these two give them back, for another reader. */
void http_message_keep(http_message *message, ration_text taken);
void http_message_append_kept(const http_message *message, GString *out);

/* The trimmed value of the next header of this name, in any case; NULL data if there is none.
 * `cursor` starts at 0. */
ration_text http_message_next_header(const http_message *message, ration_text name, size_t *cursor);

static inline ration_text http_message_header(const http_message *message, const char *name)
{
    return http_message_next_header(message, ration_text_of(name), &(size_t){0});
}

/* The body, without what an editor adds to a file that is then sent as it is. */
ration_text http_message_content(const http_message *message);

#endif
