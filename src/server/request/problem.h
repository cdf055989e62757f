/* Why a request is refused, and that as an RFC 9457 object. */
#ifndef RATION_SERVER_REQUEST_PROBLEM_H
#define RATION_SERVER_REQUEST_PROBLEM_H

#include <glib.h>
#include <ration/engine.h>

typedef enum http_status {
    STATUS_OK = 200,
    STATUS_BAD_REQUEST = 400,
    STATUS_UNAUTHORIZED = 401,
    STATUS_FORBIDDEN = 403,
    STATUS_NOT_FOUND = 404,
    STATUS_METHOD_NOT_ALLOWED = 405,
    STATUS_REQUEST_TIMEOUT = 408,
    STATUS_CONFLICT = 409,
    STATUS_CONTENT_TOO_LARGE = 413,
    STATUS_URI_TOO_LONG = 414,
    STATUS_UNSUPPORTED_MEDIA_TYPE = 415,
    STATUS_EXPECTATION_FAILED = 417,
    STATUS_UNPROCESSABLE = 422,
    STATUS_TOO_MANY_REQUESTS = 429,
    STATUS_HEADERS_TOO_LARGE = 431,
    STATUS_UNAVAILABLE = 503,
    STATUS_VERSION_NOT_SUPPORTED = 505
} http_status;

/* Empty for a status that is not listed above. */
const char *http_status_title(http_status status);

/* The status that answers a check. */
http_status http_status_of(const ration_decision *decision);

typedef struct http_problem {
    http_status status;
    char detail[512];
} http_problem;

/* Both return false, for a failing function to pass on. `problem_bad_input` has status 400. */
bool problem_set(http_problem *problem, http_status status, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
#define problem_bad_input(problem, ...) problem_set(problem, STATUS_BAD_REQUEST, __VA_ARGS__)

void problem_append_json(GString *out, http_status status, const char *detail);

#endif
