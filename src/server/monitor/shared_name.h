/* A rule's name that any thread may hold, with g_atomic_rc_box_acquire, after the rule has gone. */
#ifndef RATION_SERVER_MONITOR_SHARED_NAME_H
#define RATION_SERVER_MONITOR_SHARED_NAME_H

#include "util/refcount.h"

#include <glib.h>

typedef char shared_name;

static inline shared_name *shared_name_new(const char *text)
{
    return (shared_name *)g_atomic_rc_box_dup(strlen(text) + 1, text);
}

static inline void shared_name_clear(void *name)
{
    RN_BEFORE_FREE(name);
}

static inline void shared_name_release(shared_name *name)
{
    RN_BEFORE_RELEASE(name);
    g_atomic_rc_box_release_full(name, shared_name_clear);
}

#endif
