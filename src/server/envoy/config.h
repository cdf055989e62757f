/* A config folder of envoyproxy/ratelimit. Immutable once loaded, so any thread may read it. */
#ifndef RATION_SERVER_ENVOY_CONFIG_H
#define RATION_SERVER_ENVOY_CONFIG_H

#include "server/envoy/unit.h"

typedef struct envoy_limit {
    const struct envoy_node *descriptor;
    char *name;  /* or NULL */
    char *label; /* names its counter, which sibling values share, and is safe in a header */
    GPtrArray *replaces; /* of names */
    bool unlimited;
    bool shadow;
    bool quota;
    unsigned unit;
    uint32_t count;
    uint64_t burst;
    ration_algorithm algorithm;
    ration_counter *counter;
} envoy_limit;

/* A descriptor of the file, or the top of a domain. */
typedef struct envoy_node {
    const struct envoy_node *parent; /* NULL at the top */
    ration_text key;
    ration_text value;  /* empty for a key alone */
    ration_text joined; /* "key_value", or the key alone, if the key has a `*` */
    size_t place;       /* among its parent's children */
    bool share_threshold;
    const envoy_limit *limit; /* or NULL */
    GHashTable *branches;     /* key to envoy_branch; NULL without children */
    GPtrArray *key_patterns;  /* the children that have `joined`, in file order; or NULL */
} envoy_node;

/* The children of a node that have one key. */
typedef struct envoy_branch {
    ration_text key;
    GHashTable *by_value; /* all of them */
    GPtrArray *patterns;  /* those with a `*` in the value, in file order */
} envoy_branch;

typedef struct envoy_domain {
    ration_text name; /* terminated */
    char *label;      /* names `own_limits` */
    char *file;
    envoy_node top;
    GPtrArray *limits;          /* in file order */
    ration_counter *own_limits; /* for descriptors that bring their own limit */
    GStringChunk *texts;
} envoy_domain;

typedef struct envoy_config {
    GPtrArray *domains; /* in the order of their files' names */
    GHashTable *domains_by_name;
    size_t limit_count;
    ration_engine *engine; /* of its counters, or NULL */
} envoy_config;

/* Reads every file under `folder` but dot files. On failure it gives NULL, and `errors` has a line
 * for each mistake, for the caller to free(). Without an engine the limits have no counters.
 * `sources`, unless NULL, gets the files and folders that were read, even on failure. */
envoy_config *envoy_config_read(const char *folder, ration_engine *engine, char **errors,
                                rn_sources **sources);

static inline envoy_config *envoy_config_load(const char *folder, ration_engine *engine,
                                              char **errors)
{
    return envoy_config_read(folder, engine, errors, NULL);
}

/* The way down to a descriptor, for people: "plan=free, user". g_free it. */
char *envoy_node_path(const envoy_node *node);

envoy_config *envoy_config_hold(envoy_config *config);
void envoy_config_release(envoy_config *config);

/* NULL if there is none. */
static inline const envoy_domain *envoy_config_domain(const envoy_config *config, ration_text name)
{
    return g_hash_table_lookup(config->domains_by_name, &name);
}

#endif
