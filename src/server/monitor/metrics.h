/* A reading in the text format of Prometheus. */
#ifndef RATION_SERVER_MONITOR_METRICS_H
#define RATION_SERVER_MONITOR_METRICS_H

#include "server/monitor/reading.h"

#define METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"

void metrics_append(GString *out, const monitor_reading *reading);

#endif
