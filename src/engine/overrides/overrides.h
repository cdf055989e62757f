/* An engine's overrides. Any thread may call. Deciding threads read a set that never changes, and
 * each change makes a new one. */
#ifndef RATION_ENGINE_OVERRIDES_OVERRIDES_H
#define RATION_ENGINE_OVERRIDES_OVERRIDES_H

#include "core/base/spinlock.h"
#include "engine/overrides/override.h"

#include <pthread.h>

#define RN_MAX_OVERRIDES 1000 /* with Redis, every node reads them all after each change */

typedef struct rn_override_set {
    atomic_size_t holders;
    GHashTable *by_id;
    GHashTable *scopes;
    int64_t next_expiry_us;
} rn_override_set;

/* Where overrides are stored: the state file or Redis. Without one they last as the process does.
 */
typedef struct rn_override_home {
    /* Stores the text under the id until `expires_us`, or with a NULL text removes the id. It may
     * block. Returns NULL, or a sentence to g_free. */
    char *(*put)(void *context, const char *id, const char *text, int64_t expires_us);
    void *context;
    bool loads_changes; /* a put has called rn_overrides_load by the time that it returns */
} rn_override_home;

typedef struct rn_overrides {
    rn_override_home home;            /* set before any other thread calls */
    rn_override_set *_Atomic current; /* NULL while there are none */
    rn_spinlock current_lock;         /* makes reading `current` and holding it one step */
    pthread_mutex_t change_lock;      /* for making the next set */
    pthread_mutex_t put_lock;         /* keeps changes in one order here and at home */
    GPtrArray *retired;               /* so that no deciding thread frees a set */
} rn_overrides;

void rn_overrides_init(rn_overrides *overrides);
void rn_overrides_destroy(rn_overrides *overrides);

/* For the home: replaces all by the stored texts. Returns how many of those could not be read. */
size_t rn_overrides_load(rn_overrides *overrides, const char *const *texts, size_t count);

/* These two wait for the home. They return NULL, or a sentence to g_free and change nothing here.
 * An override replaces the one with its id. */
char *rn_overrides_put(rn_overrides *overrides, rn_override *override);
char *rn_overrides_remove(rn_overrides *overrides, const rn_override_id *id);

/* Drops the expired ones, and frees the sets that nobody reads. */
void rn_overrides_tidy(rn_overrides *overrides, int64_t now_us);

/* Those that have not expired, newest first, in an array to unref. */
GPtrArray *rn_overrides_list(rn_overrides *overrides, int64_t now_us);

/* The set in force, which lasts until it is left. It may be NULL. */
rn_override_set *rn_overrides_enter(rn_overrides *overrides);
void rn_override_set_leave(rn_override_set *set);

/* The override that applies to a key of a rule, by its id or by the rule's scope, or NULL. */
const rn_override *rn_override_set_get(const rn_override_set *set, const rn_rule *rule,
                                       const rn_override_id *id, int64_t now_us);
const rn_override *rn_override_set_find(const rn_override_set *set, const rn_rule *rule,
                                        uint64_t scope, ration_text key, int64_t now_us);

#endif
