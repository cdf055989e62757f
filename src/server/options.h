/* How a server is to run. The texts outlast it. */
#ifndef RATION_SERVER_OPTIONS_H
#define RATION_SERVER_OPTIONS_H

#include <ration/engine.h>

/* An upgrade passes these numbers to another version, so none may change. */
typedef enum server_listener {
    LISTENER_RESP,
    LISTENER_GRPC,
    LISTENER_ADMIN,
    LISTENER_HTTP, /* announced last, so whoever waits for its line in the log has the others */
    LISTENER_COUNT
} server_listener;

typedef struct server_options {
    char **command;                        /* that started it, for an upgrade to run again */
    const char *policy_path;               /* NULL if the policy is not from a file */
    const char *envoy_config_path;         /* or NULL */
    bool has_policy;                       /* else the engine's policy is an empty one */
    const char *addresses[LISTENER_COUNT]; /* NULL for off */
    const char *token;                     /* or NULL */
    const char *admin_token;               /* or NULL */
    const char *webhook_url;               /* or NULL */
    const char *webhook_secret;            /* or NULL */
    const char *tls_cert_path;             /* both or neither */
    const char *tls_key_path;
    size_t thread_count;
    size_t node_count;   /* to assume, or 0 */
    size_t denial_lines; /* the most that are logged in a second */
    bool legacy_headers;
    bool refuses_upgrade;
    ration_engine_options engine;
} server_options;

#endif
