/* What proxies have lately left out that the policy needs. Any thread may call these. */
#ifndef RATION_SERVER_HTTP_PROXY_GAPS_H
#define RATION_SERVER_HTTP_PROXY_GAPS_H

#include "policy/policy.h"

/* Start from zero, and set `warn`. */
typedef struct proxy_gaps {
    void (*warn)(const char *format, ...) G_GNUC_PRINTF(1, 2);
    struct proxy_gap {
        _Atomic(const char *) sentence; /* interned */
        _Atomic int64_t seen_until_s, warned_until_s;
    } kinds[RN_ATTRIBUTE_HOST + 1];
} proxy_gaps;

/* `header` is NULL for the usual one. Does nothing if `gaps` is NULL. */
void proxy_gaps_note(proxy_gaps *gaps, rn_attribute_kind kind, const char *header);

/* The warning, if that gap was met in the last minutes. Else NULL. */
const char *proxy_gaps_recent(const proxy_gaps *gaps, rn_attribute_kind kind);

#endif
