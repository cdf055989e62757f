/* Times as logs and people write them, and the one way in which Ration does. */
#ifndef RATION_UTIL_QUANTITY_TIMESTAMP_H
#define RATION_UTIL_QUANTITY_TIMESTAMP_H

#include "util/text/text.h"

typedef struct timestamp {
    int64_t time_us;
    int64_t resolution_us; /* the worth of its last digit */
} timestamp;

/* Reads "01/Mar/2027:10:00:00 +0200", ISO 8601, or Unix time in seconds, milliseconds, microseconds
 * or nanoseconds. Any may have a fraction, and no zone means UTC. From 1970 to 2199. */
bool rn_timestamp_read(ration_text text, timestamp *stamp);

/* "2027-03-01T10:00:00Z", for the caller to g_free. */
char *rn_timestamp_text(int64_t time_us);

#endif
