/* What a replay is asked to do. */
#ifndef RATION_TOOLS_REPLAY_OPTIONS_H
#define RATION_TOOLS_REPLAY_OPTIONS_H

#include <ration/engine.h>

typedef struct replay_options {
    ration_policy *policy;
    bool is_from_limit;        /* there is no policy file, so a suggestion is a whole policy */
    char **trusted_proxies;    /* which that policy then names; NULL for the default */
    const char *const *tables; /* "NAME=FILE", or NULL for none */
    char *const *paths;        /* "-" is standard input */
    size_t path_count;
    const char *log_format;    /* NULL to recognise it */
    const char *const *fields; /* "NAME=PATH", or NULL for none */
    size_t reorder_count;      /* how many requests are held back to be put in order */
    size_t memory_bytes;       /* the engine's cap */
    size_t top_count;          /* how many keys to list */
    bool compares;
    bool suggests;
    bool shows_progress; /* on standard error */
} replay_options;

#endif
