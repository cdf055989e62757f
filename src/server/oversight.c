#include "server/oversight.h"

#include "server/log.h"

static bool reload(void *reloading)
{
    return reloader_reload(reloading);
}

static reload_reading read_reload(void *reloading)
{
    return reloader_state(reloading);
}

admin_settings oversight_open(ration_engine *engine, reloader *reloading,
                              const server_options *options)
{
    bool is_read = options->addresses[LISTENER_ADMIN] || options->denial_lines;
    return (admin_settings){.engine = engine,
                            .monitor = is_read ? monitor_new(engine) : NULL,
                            .log = log_event,
                            .reload = reload,
                            .read_reload = read_reload,
                            .reload_context = reloading};
}

void oversight_close(admin_settings *admin)
{
    g_clear_pointer(&admin->monitor, monitor_free);
}

void oversight_log_denials(const admin_settings *admin, const server_options *options)
{
    if (options->denial_lines)
        denial_log_write(admin->monitor, options->denial_lines, log_event);
}
