/* A thread that logs an engine's events, and posts them to the webhook if there is one. The store
 * keeps an event until it is confirmed here, so one that this process never delivers is not lost.
 * In between it renews stored usage. These are for the supervising thread. */
#ifndef RATION_SERVER_EVENTS_ANNOUNCER_H
#define RATION_SERVER_EVENTS_ANNOUNCER_H

#include "server/monitor/denial_log.h"
#include "server/monitor/reading.h"

typedef struct announcer announcer;

typedef struct announcer_settings {
    ration_engine *engine;
    const char *url, *secret; /* as webhook_new takes them, or NULL */
    event_logger *log;
    void (*warn)(const char *format, ...) G_GNUC_PRINTF(1, 2);
    event_counts *counts;
} announcer_settings;

announcer *announcer_new(const announcer_settings *settings);

/* Starts the thread, unless it runs or the policy has no `notify_at` or `history`. */
void announcer_start(announcer *self);

/* Gives what is due up to a second, and ends the thread. It may be started again. */
void announcer_stop(announcer *self);

/* Once it is stopped. */
void announcer_free(announcer *self);

#endif
