/* The calling thread serves no request, so nothing waits while it reads a policy. */
#include "server/server.h"

#include "server/fronts.h"
#include "server/heap.h"
#include "server/log.h"
#include "server/reload.h"
#include "server/request/json_arena.h"

#include <signal.h>
#include <stdlib.h>

enum {
    TICK_MS = 250,
    TICKS_PER_SECOND = 4
};

/* Threads inherit the mask, so these signals reach only sigtimedwait. It stays in place until the
 * process ends, so that a repeated signal cannot cut a clean stop short. */
static sigset_t take_signals(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGIO, SIG_IGN);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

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

static void supervise(const admin_settings *admin, reloader *reloading,
                      const server_options *options, const sigset_t *signals)
{
    const struct timespec tick = {.tv_nsec = TICK_MS * 1000000L};
    int number;
    for (unsigned ticks = 1;
         (number = sigtimedwait(signals, NULL, &tick)) != SIGTERM && number != SIGINT; ticks++) {
        if (number == SIGHUP)
            reloader_reload(reloading);
        else
            reloader_follow_changes(reloading);
        if (ticks % TICKS_PER_SECOND == 0) {
            ration_engine_tidy(admin->engine);
            log_denials(admin, options);
            heap_tidy();
        }
    }
    log_info("stopping on %s", number == SIGTERM ? "SIGTERM" : "SIGINT");
}

static void log_engine_line(void *context G_GNUC_UNUSED, bool is_warning, const char *line)
{
    (is_warning ? log_warning : log_info)("%s", line);
}

/* False if the state was not saved. An earlier `error` stays. */
static bool close_engine(ration_engine *engine, char **error)
{
    char *cause = NULL;
    bool saved = ration_engine_close(engine, &cause) == RATION_OK;
    if (!saved && !*error)
        *error = g_strdup_printf("%s; the file holds at most what it would after a crash", cause);
    free(cause);
    return saved;
}

bool server_run(ration_policy *policy, const server_options *options, char **error)
{
    sigset_t signals = take_signals();
    heap_configure();
    json_arena_install(); /* before the engine's threads, which write the log with jansson */
    ration_engine_options engine_options = options->engine;
    engine_options.log = log_engine_line;
    engine_options.needs_durable_store = true;
    ration_engine *engine;
    char *cause = NULL;
    ration_status status = ration_engine_new(policy, &engine_options, &engine, &cause);
    const char *advice =
        status == RATION_ERROR_STORE ? missing_store_advice(policy, &engine_options) : "";
    ration_policy_free(policy);
    if (status != RATION_OK) {
        *error = g_strconcat(cause ? cause : ration_status_text(status), advice, NULL);
        free(cause);
        return false;
    }
    ration_engine_assume_nodes(engine, (unsigned)options->node_count);

    envoy_service *envoy = envoy_service_new();
    reloader *reloading = reloader_new(engine, envoy, options, error);
    admin_settings admin = admin_settings_of(engine, reloading, options);
    server_fronts *fronts = reloading ? fronts_open(engine, envoy, &admin, options, error) : NULL;
    bool started = fronts != NULL;
    if (started) {
        if (options->engine.shadow)
            log_info("every rule is a shadow, so nothing is denied or delayed");
        heap_note_release();
        supervise(&admin, reloading, options, &signals);
        fronts_close(fronts);
        log_denials(&admin, options);
        log_info("stopped");
    }
    g_clear_pointer(&admin.monitor, monitor_free);
    reloader_free(reloading);
    bool saved = close_engine(engine, error);
    envoy_service_free(envoy);
    return started && saved;
}
