/* The denials of all threads, added up by key. Any thread may call. */
#ifndef RATION_SERVER_MONITOR_DENIALS_H
#define RATION_SERVER_MONITOR_DENIALS_H

#include "server/monitor/monitor.h"
#include "server/monitor/record.h"

typedef struct denied_key {
    key_identity identity;
    denied_request request; /* a late one that was denied in the tier and at the cost of the last */
    uint64_t count;         /* since `first_us`; 0 after RECORD_QUIET_US with no denial */
    int64_t first_us;       /* if there is a count */
    int64_t last_us;
    GArray *runs; /* of denial_run, newest first; never empty */
} denied_key;

/* An array of denied_key to unref, most denied first. */
GPtrArray *denials_read(monitor *watching);

/* The same for the denials since the last such call. `left_out` gets how many of those are of keys
 * that the record does not have. */
GPtrArray *denials_take_unlogged(monitor *watching, uint64_t *left_out);

static inline const denial_run *denied_key_run(const denied_key *key, size_t index)
{
    return &g_array_index(key->runs, denial_run, index);
}

#endif
