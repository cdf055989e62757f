/* The calling thread serves no request, so nothing waits while it reads a policy. */
#include "server/server.h"

#include "server/beacon.h"
#include "server/heap.h"
#include "server/instance.h"
#include "server/log.h"
#include "server/request/json_arena.h"
#include "server/systemd.h"
#include "server/upgrade.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define GOES_ON "cannot upgrade: %s; this process goes on serving"

enum {
    TICK_MS = 250,
    TICKS_PER_SECOND = 4,
    CATCH_UP_MS = 5000,
    PAUSED_CATCH_UP_MS = 500, /* clients wait meanwhile */
    RESTART_TRIES = 20,
    RESTART_PAUSE_US = 50000
};

typedef struct server {
    const server_options *options;
    server_ports ports;
    server_instance *serving; /* NULL once another process has taken over */
    GPtrArray *retired;       /* instances that have handed over, and still hold replies */
    net_courier *courier;     /* from the first upgrade on */
    int beacon;               /* -1 unless this process serves */
} server;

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
    sigaddset(&signals, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

static void serve(server *self)
{
    ports_own_files(&self->ports, true);
    if (self->beacon < 0)
        self->beacon = beacon_open(&self->ports);
    if (self->beacon < 0)
        log_warning("\"ration health --pid\" will not find this server: %s", g_strerror(errno));
    fronts_serve(self->serving->fronts, self->ports.arrivals);
    announcer_start(self->serving->announcing);
    if (self->options->engine.shadow)
        log_info("every rule is a shadow, so nothing is denied or delayed");
}

static void close_beacon(server *self)
{
    if (self->beacon >= 0)
        close(g_steal_fd(&self->beacon));
}

static bool start(server *self, ration_policy *policy, char **error)
{
    int channel = predecessor_channel();
    if (channel >= 0 && !instance_try_redis(policy, self->options, error))
        return false;
    g_autoptr(GBytes) snapshot =
        channel >= 0 ? predecessor_hand_over(channel, self->options, &self->ports, error) : NULL;
    if (channel >= 0 && !snapshot)
        return false;
    self->serving = instance_new(policy, snapshot, self->options, &self->ports, error);
    if (!self->serving || (channel >= 0 && !predecessor_make_way(channel, error)))
        return false;
    serve(self);
    if (channel < 0)
        systemd_note_serving(getpid());
    return true;
}

/* Gives what stands in the way, to g_free, or NULL. */
static char *prepare_upgrade(server *self)
{
    if (getpid() == 1)
        return g_strdup("this is process 1, and the new one would end with it");
    if (self->options->refuses_upgrade)
        return g_strdup("--no-upgrade or RATION_NO_UPGRADE is set");
    int ends[2];
    if (self->ports.arrivals < 0) {
        if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
            return g_strdup(g_strerror(errno));
        self->ports.arrivals = ends[0];
        self->ports.departures = ends[1];
    }
    int failure = 0;
    if (!self->courier)
        self->courier = net_courier_new(self->ports.departures, &failure);
    return failure ? g_strdup(uv_strerror(failure)) : NULL;
}

/* False while the serving instance is as it was. */
static bool ready_successor(server *self, successor *next)
{
    g_autofree char *cause = instance_obstacle(self->serving, CATCH_UP_MS);
    if (!cause)
        cause = prepare_upgrade(self);
    if (!cause)
        successor_start(next, self->options->command, &self->ports, &cause);
    if (cause)
        log_warning(GOES_ON, cause);
    return !cause;
}

/* False if nobody serves afterwards. */
static bool turn_back(server *self, successor *next, const char *cause, char **error)
{
    successor_dismiss(next);
    if (!instance_resume(self->serving, &self->ports, error))
        return false;
    serve(self);
    log_warning(GOES_ON, cause);
    return true;
}

/* This process becomes its own successor. One that was killed may hold the state file a moment
 * longer than its channel. */
static bool start_again(server *self, ration_policy *policy, GBytes *snapshot, char **error)
{
    for (int tries = 1;; tries++) {
        self->serving = instance_new(policy, snapshot, self->options, &self->ports, error);
        if (self->serving || tries == RESTART_TRIES)
            return self->serving != NULL;
        g_clear_pointer(error, g_free);
        g_usleep(RESTART_PAUSE_US);
    }
}

/* False if nobody serves afterwards. */
static bool upgrade(server *self, char **error)
{
    log_info("upgrading on SIGUSR2");
    announcer_stop(self->serving->announcing); /* while clients do not wait */
    successor next;
    if (!ready_successor(self, &next))
        return true;
    /* Only after the last decision is it certain that the stores have them all. */
    instance_pause(self->serving, self->courier);
    g_autofree char *cause = instance_obstacle(self->serving, PAUSED_CATCH_UP_MS);
    if (cause)
        return turn_back(self, &next, cause, error);
    ration_policy *policy = ration_engine_policy(self->serving->engine);
    g_autoptr(GBytes) snapshot = instance_hand_over(self->serving);
    g_ptr_array_add(self->retired, g_steal_pointer(&self->serving));
    if (successor_take_over(&next, snapshot, &cause)) {
        systemd_note_serving(next.process);
        ports_own_files(&self->ports, false);
        ports_close(&self->ports);
        close_beacon(self);
        log_info("process %d has taken over", next.process);
    } else if (start_again(self, policy, snapshot, error)) {
        serve(self);
        log_warning(GOES_ON, cause);
    }
    ration_policy_free(policy);
    return !*error;
}

static void free_retired(void *instance)
{
    instance_free(instance, NULL);
    heap_note_release();
}

/* Frees the retired instances that have no connection left. */
static bool has_work_left(server *self)
{
    for (guint i = self->retired->len; i-- > 0;) {
        if (!instance_has_connections(self->retired->pdata[i]))
            g_ptr_array_remove_index_fast(self->retired, i);
    }
    if (self->serving || self->retired->len)
        return true;
    net_courier_finish(self->courier);
    return !net_courier_has_ended(self->courier);
}

static bool supervise(server *self, const sigset_t *signals, char **error)
{
    const struct timespec tick = {.tv_nsec = TICK_MS * 1000000L};
    for (unsigned ticks = 1; has_work_left(self); ticks++) {
        int number = sigtimedwait(signals, NULL, &tick);
        if (number == SIGTERM || number == SIGINT) {
            log_info("stopping on %s", number == SIGTERM ? "SIGTERM" : "SIGINT");
            break;
        }
        if (ticks % TICKS_PER_SECOND == 0)
            heap_tidy();
        if (!self->serving)
            continue;
        if (ticks % TICKS_PER_SECOND == 0)
            instance_tidy(self->serving);
        if (number == SIGHUP)
            reloader_reload(self->serving->reloading);
        else if (number != SIGUSR2)
            reloader_follow_changes(self->serving->reloading);
        else if (!upgrade(self, error))
            return false;
    }
    return true;
}

/* False if the state was not saved. */
static bool stop(server *self, bool has_served, char **error)
{
    ports_close_sockets(&self->ports);
    for (guint i = 0; i < self->retired->len; i++)
        instance_drain(self->retired->pdata[i]);
    if (self->serving)
        instance_stop(self->serving);
    if (self->serving && has_served) /* only for its wait: the engine logs what stays unwritten */
        g_free(instance_obstacle(self->serving, CATCH_UP_MS));
    ports_close(&self->ports);
    close_beacon(self);
    if (has_served)
        log_info(self->serving ? "stopped" : "the old process ends");
    bool saved = !self->serving || instance_free(self->serving, error);
    g_ptr_array_unref(self->retired);
    g_clear_pointer(&self->courier, net_courier_free);
    if (self->ports.departures >= 0)
        close(self->ports.departures);
    return saved;
}

bool server_run(ration_policy *policy, const server_options *options, char **error)
{
    sigset_t signals = take_signals();
    heap_configure();
    json_arena_install(); /* before the engine's threads, which write the log with jansson */
    server self = {.options = options,
                   .ports = SERVER_PORTS_INIT,
                   .beacon = -1,
                   .retired = g_ptr_array_new_with_free_func(free_retired)};
    bool has_served = start(&self, policy, error);
    ration_policy_free(policy);
    heap_note_release();
    has_served = has_served && supervise(&self, &signals, error);
    return stop(&self, has_served, error) && has_served;
}
