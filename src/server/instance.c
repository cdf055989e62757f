#include "server/instance.h"

#include "server/log.h"

#include <stdlib.h>

#define AS_AFTER_A_CRASH "%s; the file holds at most what it would after a crash"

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

static ration_engine *new_engine(ration_policy *policy, GBytes *snapshot,
                                 ration_engine_options options, char **error)
{
    options.log = log_engine_line;
    options.needs_durable_store = true;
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

server_instance *instance_new(ration_policy *policy, GBytes *snapshot,
                              const server_options *options, server_ports *ports, char **error)
{
    ration_engine *engine = new_engine(policy, snapshot, options->engine, error);
    if (!engine)
        return NULL;
    ration_engine_assume_nodes(engine, (unsigned)options->node_count);
    server_instance *self = g_new(server_instance, 1);
    *self = (server_instance){.options = options, .engine = engine, .envoy = envoy_service_new()};
    self->reloading = reloader_new(engine, self->envoy, options, error);
    self->admin = admin_settings_of(engine, self->reloading, options);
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
    log_denials(&self->admin, self->options);
}

GBytes *instance_hand_over(server_instance *self, net_courier *courier)
{
    workers_hand_over(fronts_workers(self->fronts), courier);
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

void instance_stop(server_instance *self)
{
    if (!self->fronts)
        return;
    fronts_close(g_steal_pointer(&self->fronts));
    if (!self->has_handed_over)
        log_denials(&self->admin, self->options);
}

bool instance_free(server_instance *self, char **error)
{
    instance_stop(self);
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
