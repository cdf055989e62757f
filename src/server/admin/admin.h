/* The routes of the admin listener. */
#ifndef RATION_SERVER_ADMIN_ADMIN_H
#define RATION_SERVER_ADMIN_ADMIN_H

#include "server/envoy/service.h"
#include "server/http/http.h"
#include "server/monitor/denial_log.h"
#include "server/monitor/reading.h"

/* The `route_context` of those routes. Its functions are called on threads of libuv's pool. */
typedef struct admin_settings {
    ration_engine *engine;
    bool shadow; /* as in the engine's options */
    monitor *monitor;
    event_logger *log;
    event_counts events;
    proxy_gaps gaps;
    envoy_settings envoy; /* these two are for explaining */
    bool serves_resp;

    bool (*reload)(void *context); /* waits for it; false if there is no file to read */
    reload_reading (*read_reload)(void *context);
    void *reload_context;
} admin_settings;

extern const http_route_table admin_routes;

#endif
