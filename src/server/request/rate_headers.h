/* A decision as HTTP headers. */
#ifndef RATION_SERVER_REQUEST_RATE_HEADERS_H
#define RATION_SERVER_REQUEST_RATE_HEADERS_H

#include <glib.h>
#include <ration/engine.h>

/* Appends whole lines: Retry-After, RateLimit-Policy and RateLimit as in
 * draft-ietf-httpapi-ratelimit-headers, and X-RateLimit-* if `legacy`. */
void rate_headers_append(GString *out, const ration_decision *decision, bool legacy);

/* The same headers as one JSON object. */
void rate_headers_append_json(GString *out, const ration_decision *decision, bool legacy);

/* Rounded up. */
static inline uint64_t rate_whole_seconds(int64_t time_us)
{
    return (uint64_t)((time_us + G_USEC_PER_SEC - 1) / G_USEC_PER_SEC);
}

#endif
