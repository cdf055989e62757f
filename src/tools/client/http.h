/* Asks a Ration server, and waits for its answer. */
#ifndef RATION_TOOLS_CLIENT_HTTP_H
#define RATION_TOOLS_CLIENT_HTTP_H

#include "tools/client/error.h"

typedef struct http_server {
    const char *url;     /* http[s]://HOST[:PORT][/PREFIX], HOST:PORT or unix:PATH */
    const char *token;   /* or NULL; fit for a header */
    const char *ca_path; /* whom https trusts; NULL for the system's authorities */
    gboolean takes_any_certificate;
} http_server;

typedef struct http_answer {
    int status;
    GString *body; /* for the caller to free */
} http_answer;

#define HTTP_FORM_TYPE "application/x-www-form-urlencoded"

typedef struct http_request {
    const char *method, *path, *content_type, *body;
} http_request;

/* It never sends twice. FALSE, with `error` set, if no whole reply came in time. */
gboolean http_client_send(const http_server *server, const http_request *asked, http_answer *answer,
                          GError **error);

/* The same for a form that is posted to `path`. */
gboolean http_client_post(const http_server *server, const char *path, const char *form,
                          http_answer *answer, GError **error);

#endif
