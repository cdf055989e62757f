/* Denials as log lines, written away from the threads that decide. */
#ifndef RATION_SERVER_MONITOR_DENIAL_LOG_H
#define RATION_SERVER_MONITOR_DENIAL_LOG_H

#include "server/monitor/monitor.h"

#include <jansson.h>

/* Writes one line, and frees `fields`, which is an object. */
typedef void event_logger(const char *message, json_t *fields);

/* Of the denials since the last call: a line for each of the `max_lines` most denied keys, and one
 * more that counts the rest. */
void denial_log_write(monitor *watching, size_t max_lines, event_logger *log);

#endif
