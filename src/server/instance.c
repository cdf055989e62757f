#include "server/instance.h"

#include "policy/policy.h"
#include "server/log.h"

#include <stdlib.h>

#define AS_AFTER_A_CRASH "%s; the file holds at most what it would after a crash"

enum {
    ASK_AGAIN_US = 20000,
    CONNECT_PATIENCE_MS = 5000
};

static bool reload(void *reloading)
{
    return reloader_reload(reloading);
}

static reload_reading read_reload(void *reloading)
{
    return reloader_state(reloading);
}

/* They have no monitor if neither the admin listener nor the log would read one. */
static admin_settings admin_settings_of(ration_engine *engine, reloader *reloading,
                                        const server_options *options)
{
    bool is_read = options->addresses[LISTENER_ADMIN] || options->denial_lines;
    return (admin_settings){.engine = engine,
                            .shadow = options->engine.shadow,
                            .monitor = is_read ? monitor_new(engine) : NULL,
                            .log = log_event,
                            .reload = reload,
                            .read_reload = read_reload,
                            .reload_context = reloading};
}

static void log_denials(const admin_settings *admin, const server_options *options)
{
    if (options->denial_lines)
        denial_log_write(admin->monitor, options->denial_lines, log_event);
}

static void log_engine_line(void *context G_GNUC_UNUSED, bool is_warning, const char *line)
{
    (is_warning ? log_warning : log_info)("%s", line);
}

static void log_engine_warning(void *context, bool is_warning, const char *line)
{
    if (is_warning)
        log_engine_line(context, true, line);
}

static ration_engine *new_engine(ration_policy *policy, GBytes *snapshot,
                                 ration_engine_options options, char **error)
{
    size_t size = 0;
    const void *bytes = snapshot ? g_bytes_get_data(snapshot, &size) : NULL;
    ration_engine *engine;
    char *cause = NULL;
    ration_status status = ration_engine_take_over(policy, &options, bytes, size, &engine, &cause);
    if (status != RATION_OK)
        *error = g_strconcat(
            cause ? cause : ration_status_text(status),
            status == RATION_ERROR_STORE ? missing_store_advice(policy, &options) : "", NULL);
    free(cause);
    return engine;
}

static bool await_catching_up(ration_engine *engine, int patience_ms)
{
    int64_t until_us = g_get_monotonic_time() + (int64_t)patience_ms * 1000;
    while (!ration_engine_is_caught_up(engine)) {
        if (g_get_monotonic_time() >= until_us)
            return false;
        g_usleep(ASK_AGAIN_US);
    }
    return true;
}

bool instance_try_redis(ration_policy *policy, const server_options *options, char **error)
{
    if (!options->engine.redis_url)
        return true;
    ration_engine_options settings = options->engine;
    settings.log = log_engine_warning;
    settings.state_path = NULL;
    /* Its tables may be too large to load just for this. */
    ration_policy *plain = NULL;
    if (policy->tables)
        ration_policy_from_limit("unlimited", &plain, NULL);
    ration_engine *engine = new_engine(plain ? plain : policy, NULL, settings, error);
    ration_policy_free(plain);
    if (engine && !await_catching_up(engine, CONNECT_PATIENCE_MS))
        *error = g_strdup("cannot take over, as Redis does not answer this process");
    ration_engine_free(engine);
    return !*error;
}

static void close_fronts(void *fronts)
{
    fronts_close(fronts);
}

server_instance *instance_new(ration_policy *policy, GBytes *snapshot,
                              const server_options *options, server_ports *ports, char **error)
{
    ration_engine_options settings = options->engine;
    settings.log = log_engine_line;
    settings.needs_durable_store = true;
    ration_engine *engine = new_engine(policy, snapshot, settings, error);
    if (!engine)
        return NULL;
    ration_engine_assume_nodes(engine, (unsigned)options->node_count);
    server_instance *self = g_new(server_instance, 1);
    *self = (server_instance){.options = options, .engine = engine, .envoy = envoy_service_new()};
    self->earlier_fronts = g_ptr_array_new_with_free_func(close_fronts);
    self->reloading = reloader_new(engine, self->envoy, options, error);
    self->admin = admin_settings_of(engine, self->reloading, options);
    self->admin.gaps.warn = log_warning;
    self->announcing =
        announcer_new(&(announcer_settings){engine, options->webhook_url, options->webhook_secret,
                                            log_event, log_warning, &self->admin.events});
    if (self->reloading && ports_open(ports, options, error))
        self->fronts = fronts_open(engine, self->envoy, &self->admin, options, ports, error);
    if (self->fronts)
        return self;
    instance_free(self, error);
    return NULL;
}

void instance_tidy(server_instance *self)
{
    ration_engine_tidy(self->engine);
    announcer_start(self->announcing);
    log_denials(&self->admin, self->options);
    for (guint i = self->earlier_fronts->len; i-- > 0;) {
        if (!workers_have_connections(fronts_workers(self->earlier_fronts->pdata[i])))
            g_ptr_array_remove_index_fast(self->earlier_fronts, i);
    }
}

char *instance_obstacle(server_instance *self, int patience_ms)
{
    ration_store_health store;
    for (size_t i = 0; ration_engine_store_health(self->engine, i, &store); i++) {
        if (!store.is_up)
            return g_strdup_printf("the store \"%s\" is down", store.name);
    }
    return await_catching_up(self->engine, patience_ms)
               ? NULL
               : g_strdup("Redis does not answer, or lacks use that this process has counted");
}

void instance_pause(server_instance *self, net_courier *courier)
{
    workers_hand_over(fronts_workers(self->fronts), courier);
}

bool instance_resume(server_instance *self, const server_ports *ports, char **error)
{
    server_fronts *fronts =
        fronts_open(self->engine, self->envoy, &self->admin, self->options, ports, error);
    if (!fronts)
        return false;
    g_ptr_array_add(self->earlier_fronts, self->fronts);
    self->fronts = fronts;
    return true;
}

GBytes *instance_hand_over(server_instance *self)
{
    log_denials(&self->admin, self->options);
    self->has_handed_over = true;
    void *snapshot = NULL;
    size_t size = 0;
    char *cause = NULL;
    if (ration_engine_hand_over(self->engine, &snapshot, &size, &cause) != RATION_OK)
        log_warning(AS_AFTER_A_CRASH, cause);
    free(cause);
    return g_bytes_new_with_free_func(snapshot, size, free, snapshot);
}

bool instance_has_connections(const server_instance *self)
{
    bool has_any = workers_have_connections(fronts_workers(self->fronts));
    for (guint i = 0; i < self->earlier_fronts->len; i++)
        has_any |= workers_have_connections(fronts_workers(self->earlier_fronts->pdata[i]));
    return has_any;
}

void instance_drain(server_instance *self)
{
    workers_drain(fronts_workers(self->fronts));
    for (guint i = 0; i < self->earlier_fronts->len; i++)
        workers_drain(fronts_workers(self->earlier_fronts->pdata[i]));
}

void instance_stop(server_instance *self)
{
    if (!self->fronts)
        return;
    instance_drain(self);
    g_ptr_array_set_size(self->earlier_fronts, 0);
    fronts_close(g_steal_pointer(&self->fronts));
    announcer_stop(self->announcing);
    if (!self->has_handed_over)
        log_denials(&self->admin, self->options);
}

bool instance_free(server_instance *self, char **error)
{
    instance_stop(self);
    announcer_free(self->announcing);
    g_ptr_array_unref(self->earlier_fronts);
    g_clear_pointer(&self->admin.monitor, monitor_free);
    reloader_free(self->reloading);
    char *cause = NULL;
    bool saved = ration_engine_close(self->engine, &cause) == RATION_OK;
    if (!saved && error && !*error)
        *error = g_strdup_printf(AS_AFTER_A_CRASH, cause);
    free(cause);
    envoy_service_free(self->envoy);
    g_free(self);
    return saved;
}
