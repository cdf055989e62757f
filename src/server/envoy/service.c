#include "server/envoy/context.h"
#include "server/envoy/key_check.h"
#include "util/quantity/calendar.h"
#include "util/quantity/quantity.h"

#include <pthread.h>

struct envoy_service {
    pthread_mutex_t lock; /* keeps `config` alive between reading it and taking a hold */
    envoy_config *_Atomic config;
    rn_calendar *calendars[ENVOY_UNIT_COUNT];
};

envoy_service *envoy_service_new(void)
{
    envoy_service *service = g_new0(envoy_service, 1);
    pthread_mutex_init(&service->lock, NULL);
    for (unsigned unit = 0; unit < ENVOY_UNIT_COUNT; unit++) {
        if (envoy_units[unit].calendar_unit)
            service->calendars[unit] = rn_calendar_new("UTC", envoy_units[unit].calendar_unit);
    }
    return service;
}

void envoy_service_free(envoy_service *service)
{
    envoy_service_configure(service, NULL);
    for (unsigned unit = 0; unit < ENVOY_UNIT_COUNT; unit++)
        g_clear_pointer(&service->calendars[unit], rn_calendar_free);
    pthread_mutex_destroy(&service->lock);
    g_free(service);
}

static envoy_config *hold_config(envoy_service *service)
{
    pthread_mutex_lock(&service->lock);
    envoy_config *config = service->config ? envoy_config_hold(service->config) : NULL;
    pthread_mutex_unlock(&service->lock);
    return config;
}

static char *check_key(void *service, const char *name, const ration_attribute *parts, size_t count,
                       int64_t *period_us)
{
    envoy_config *config = hold_config(service);
    char *mistake = config ? envoy_check_key(config, name, parts, count, period_us)
                           : g_strdup("there is no Envoy config");
    g_clear_pointer(&config, envoy_config_release);
    return mistake;
}

void envoy_service_configure(envoy_service *service, envoy_config *config)
{
    for (guint i = 0; config && i < config->domains->len; i++) {
        const envoy_domain *domain = config->domains->pdata[i];
        ration_engine_check_keys(config->engine, domain->own_limits, check_key, service);
        for (guint j = 0; j < domain->limits->len; j++) {
            const envoy_limit *limit = domain->limits->pdata[j];
            if (limit->counter)
                ration_engine_check_keys(config->engine, limit->counter, check_key, service);
        }
    }
    pthread_mutex_lock(&service->lock);
    envoy_config *old = atomic_exchange(&service->config, config);
    pthread_mutex_unlock(&service->lock);
    g_clear_pointer(&old, envoy_config_release);
}

ration_calendar *envoy_calendar(const envoy_service *service, unsigned unit)
{
    return service->calendars[unit];
}

envoy_context *envoy_context_new(const envoy_settings *settings, decider *thread_decider)
{
    envoy_context *context = g_new0(envoy_context, 1);
    context->settings = *settings;
    context->decider = thread_decider;
    envoy_arena_init(&context->arena);
    context->texts = g_string_new(NULL);
    context->plan = g_string_new(NULL);
    context->header_lines = g_string_new(NULL);
    return context;
}

void envoy_context_free(envoy_context *context)
{
    g_clear_pointer(&context->config, envoy_config_release);
    envoy_arena_destroy(&context->arena);
    g_string_free(context->texts, TRUE);
    g_string_free(context->plan, TRUE);
    g_string_free(context->header_lines, TRUE);
    g_free(context);
}

const envoy_config *envoy_context_config(envoy_context *context)
{
    envoy_service *service = context->settings.service;
    if (context->config == atomic_load_explicit(&service->config, memory_order_relaxed))
        return context->config;
    g_clear_pointer(&context->config, envoy_config_release);
    context->config = hold_config(service);
    return context->config;
}
