/* Finds the events that are due. They lie in their ledgers, so nothing here need outlast a crash.
 * Decisions leave a hint of where to look; at the start, and whenever a hint may have been lost,
 * all ledgers are looked through. */
#ifndef RATION_ENGINE_EVENTS_H
#define RATION_ENGINE_EVENTS_H

#include "core/base/spinlock.h"
#include "store/digest.h"

#include <glib.h>
#include <semaphore.h>

#define RN_MOST_HINTS 1024

typedef struct rn_event_hint {
    uint64_t rule_id;
    rn_digest digest;
} rn_event_hint;

typedef struct rn_events {
    rn_spinlock lock; /* for the hints */
    rn_event_hint hints[RN_MOST_HINTS];
    size_t first_hint, hint_count;
    atomic_bool must_look;
    sem_t has_news;

    /* The taker's. */
    GQueue ready;      /* of ration_event */
    GQueue unripe;     /* events that are yet to be looked at again, oldest first */
    GHashTable *taken; /* the ids of all those and of the unconfirmed */
    GQueue unsearched; /* the names of rules, of which the first has this cursor */
    char *cursor;
    unsigned node_count;
    uint64_t generation_number;
} rn_events;

void rn_events_init(rn_events *events);
void rn_events_destroy(rn_events *events);

/* Any thread may call these two. They neither allocate nor wait. */
void rn_events_note(rn_events *events, uint64_t rule_id, const rn_digest *digest);
void rn_events_look_again(void *events);

#endif
