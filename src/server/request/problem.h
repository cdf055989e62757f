/* Why a request is refused, and that as an RFC 9457 object. */
#ifndef RATION_SERVER_REQUEST_PROBLEM_H
#define RATION_SERVER_REQUEST_PROBLEM_H

#include <glib.h>
#include <ration/engine.h>

/* Numbered as in HTTP. The other protocols turn these into codes of their own. */
typedef enum request_status {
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
} request_status;

/* Empty for a status that is not listed above. */
const char *request_status_title(request_status status);

typedef struct request_problem {
    request_status status;
    char detail[512];
} request_problem;

/* Both return false, for a failing function to pass on. `problem_bad_input` has status 400. */
bool problem_set(request_problem *problem, request_status status, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
#define problem_bad_input(problem, ...) problem_set(problem, STATUS_BAD_REQUEST, __VA_ARGS__)

void problem_append_json(GString *out, request_status status, const char *detail);

#endif
