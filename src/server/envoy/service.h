/* Envoy's rate limit service, apart from how its messages travel. */
#ifndef RATION_SERVER_ENVOY_SERVICE_H
#define RATION_SERVER_ENVOY_SERVICE_H

#include "server/envoy/config.h"
#include "server/request/decider.h"

/* What all threads and listeners share. Free it after the engine has answered everything. */
typedef struct envoy_service envoy_service;

envoy_service *envoy_service_new(void);
void envoy_service_free(envoy_service *service);

/* Takes over the caller's hold on a config that has counters. Any thread may call it at any time:
 * each request is decided wholly by the old config or by the new. At first there is none. */
void envoy_service_configure(envoy_service *service, envoy_config *config);

/* Of one listener. */
typedef struct envoy_settings {
    envoy_service *service;
    bool has_policy; /* else a domain that is not in the config has no limits */
    bool all_shadow; /* as in the engine's options */
    bool legacy_headers;
    bool is_loopback;  /* else, without a token, the policy's counters take no refund */
    const char *token; /* or NULL; it must outlast the context */
} envoy_settings;

/* One thread's working room. It keeps a copy of the settings. */
typedef struct envoy_context envoy_context;

envoy_context *envoy_context_new(const envoy_settings *settings, decider *thread_decider);
void envoy_context_free(envoy_context *context);

#endif
