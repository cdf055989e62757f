/* What overrides know of direct limits. An override is for a name and a key's named values, so it
 * holds in every counter of that name, whatever else their keys' bytes say. Any thread may call. */
#ifndef RATION_ENGINE_OVERRIDES_DIRECT_NAMES_H
#define RATION_ENGINE_OVERRIDES_DIRECT_NAMES_H

#include "engine/overrides/override.h"

#include <pthread.h>

/* What the counters of one name share. */
typedef struct rn_direct_name {
    uint64_t scope;
    const char *name;
    bool has_bucket; /* among their algorithms */
    bool has_reader;
    ration_key_checker *check; /* or NULL */
    void *context;
} rn_direct_name;

typedef struct rn_direct_names {
    pthread_mutex_t lock;
    GHashTable *by_scope;
} rn_direct_names;

void rn_direct_names_init(rn_direct_names *names);
void rn_direct_names_destroy(rn_direct_names *names);

/* Adds the traits and any check of `news` to those known for its scope. Its name must last. */
void rn_direct_names_learn(rn_direct_names *names, rn_direct_name news);

/* A copy, whose name is NULL if this engine has no such counter. */
rn_direct_name rn_direct_names_find(rn_direct_names *names, uint64_t scope);

/* The names in order, in an array to unref. */
GPtrArray *rn_direct_names_list(rn_direct_names *names);

/* As a ration_key_checker, for any name. */
char *rn_direct_name_check(const rn_direct_name *direct, const ration_attribute *parts,
                           size_t count, int64_t *period_us);

/* No rule's name is empty, so no rule has such a scope. */
static inline uint64_t rn_direct_scope(const char *name)
{
    return rn_scope_of("", (char *[]){(char *)name, NULL});
}

/* The same for the values in any order. It sorts them. */
rn_override_id rn_direct_key_id(uint64_t scope, ration_attribute *parts, size_t count);

#endif
