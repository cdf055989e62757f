/* Watches the decisions of a server. Each serving thread has a probe of its own: one of the
 * engine's meters, its times and its denials. reading.h and denials.h add the probes up, and
 * shares.h reads the record of tenants that they all write to. */
#ifndef RATION_SERVER_MONITOR_MONITOR_H
#define RATION_SERVER_MONITOR_MONITOR_H

#include <ration/engine.h>

typedef struct monitor monitor;

/* The engine must outlast it. */
monitor *monitor_new(ration_engine *engine);
void monitor_free(monitor *self);

/* A probe, which lasts as long as the monitor. Add them all before any other thread calls. */
void *monitor_add_probe(monitor *self);

/* A decider_observer whose context is a probe, which serves one thread at a time. The decisions'
 * requests must still be there. */
void monitor_observe(void *context, ration_decision *const *decisions, size_t count,
                     int64_t latency_ns, int64_t store_ns);

#endif
