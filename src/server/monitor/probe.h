/* The insides of a monitor, for the files that read it. */
#ifndef RATION_SERVER_MONITOR_PROBE_H
#define RATION_SERVER_MONITOR_PROBE_H

#include "core/base/spinlock.h"
#include "server/monitor/histogram.h"
#include "server/monitor/monitor.h"
#include "server/monitor/record.h"
#include "server/monitor/share_record.h"

typedef struct monitor_probe {
    ration_meter *meter;

    /* Its thread takes it once for each round, and a reader for one small piece at a time. */
    rn_spinlock lock;
    histogram latency, store_latency;
    denial_record record;
} monitor_probe;

struct monitor {
    ration_engine *engine;
    int64_t started_us;
    GPtrArray *probes;
    share_record shares;
};

#endif
