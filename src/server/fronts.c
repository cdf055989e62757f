#include "server/fronts.h"

#include "server/envoy/grpc.h"
#include "server/envoy/routes.h"
#include "server/http/http.h"
#include "server/log.h"
#include "server/resp/resp.h"

#include <errno.h>

/* Metrics are needed most when clients have taken every connection. */
#define ADMIN_EXTRA_CONNECTIONS 8

struct server_fronts {
    ration_engine *engine;
    envoy_service *envoy;
    admin_settings *admin;
    const server_options *options;
    http_settings http, admin_http;
    resp_settings resp;
    envoy_settings grpc;
    GPtrArray *route_contexts; /* of envoy_context: one for each thread's HTTP routes */

    worker_front fronts[LISTENER_COUNT];
    size_t count;
    worker_pool *workers;
    GPtrArray *notices; /* for the log, once all is up */
};

static envoy_settings envoy_settings_for(const server_fronts *self, bool is_loopback)
{
    return (envoy_settings){.service = self->envoy,
                            .has_policy = self->options->has_policy,
                            .all_shadow = self->options->engine.shadow,
                            .legacy_headers = self->options->legacy_headers,
                            .is_loopback = is_loopback,
                            .token = self->options->token};
}

static void *new_http_context(const void *fronts, decider *thread_decider)
{
    const server_fronts *self = fronts;
    http_settings settings = self->http;
    if (self->options->envoy_config_path) {
        envoy_settings envoy = envoy_settings_for(self, settings.is_loopback);
        settings.routes = envoy_routes;
        settings.route_context = envoy_context_new(&envoy, thread_decider);
        g_ptr_array_add(self->route_contexts, settings.route_context);
    }
    return http_context_new(&settings, thread_decider);
}

static void free_route_context(void *context)
{
    envoy_context_free(context);
}

static void free_http_context(void *context)
{
    http_context_free(context);
}

static worker_front http_front(server_fronts *self, const net_socket *listening)
{
    self->http = (http_settings){.engine = self->engine,
                                 .all_shadow = self->options->engine.shadow,
                                 .legacy_headers = self->options->legacy_headers,
                                 .is_loopback = listening->is_loopback,
                                 .token = self->options->token,
                                 .gaps = &self->admin->gaps,
                                 .host = g_intern_string(listening->host)};
    return (worker_front){.protocol = &http_protocol,
                          .context_new = new_http_context,
                          .context_free = free_http_context,
                          .settings = self};
}

static void *new_admin_context(const void *settings, decider *thread_decider)
{
    return http_context_new(settings, thread_decider);
}

static worker_front admin_front(server_fronts *self, const net_socket *listening)
{
    self->admin->envoy = envoy_settings_for(self, true);
    self->admin->serves_resp = self->options->addresses[LISTENER_RESP] != NULL;
    self->admin_http = (http_settings){.engine = self->engine,
                                       .all_shadow = self->options->engine.shadow,
                                       .is_loopback = listening->is_loopback,
                                       .token = self->options->admin_token,
                                       .token_flag = "--admin-token",
                                       .host = g_intern_string(listening->host),
                                       .routes = admin_routes,
                                       .route_context = self->admin,
                                       .without_api = true};
    return (worker_front){.protocol = &http_protocol,
                          .extra_connections = ADMIN_EXTRA_CONNECTIONS,
                          .context_new = new_admin_context,
                          .context_free = free_http_context,
                          .settings = &self->admin_http};
}

static void *new_resp_context(const void *settings, decider *thread_decider)
{
    return resp_context_new(settings, thread_decider);
}

static void free_resp_context(void *context)
{
    resp_context_free(context);
}

static worker_front resp_front(server_fronts *self, const net_socket *listening)
{
    self->resp = (resp_settings){self->engine, self->options->token, listening->is_loopback};
    return (worker_front){.protocol = &resp_protocol,
                          .context_new = new_resp_context,
                          .context_free = free_resp_context,
                          .settings = &self->resp};
}

static void *new_grpc_context(const void *settings, decider *thread_decider)
{
    return grpc_context_new(settings, thread_decider);
}

static void free_grpc_context(void *context)
{
    grpc_context_free(context);
}

static worker_front grpc_front(server_fronts *self, const net_socket *listening)
{
    self->grpc = envoy_settings_for(self, listening->is_loopback);
    return (worker_front){.protocol = &grpc_protocol,
                          .context_new = new_grpc_context,
                          .context_free = free_grpc_context,
                          .settings = &self->grpc};
}

typedef struct listener_kind {
    worker_front (*front)(server_fronts *self, const net_socket *listening);
    const char *announcement;
    const char *scheme, *tls_scheme;
    const char *lack; /* off loopback: the token that is missing, and what follows from that */
} listener_kind;

static const listener_kind kinds[LISTENER_COUNT] = {
    [LISTENER_RESP] =
        {resp_front, "serving the Redis protocol on", "redis://", "rediss://",
         "--token, so RATION.CHARGE, .REFUND, .RESET, .RELEASE and .REPORT are refused"},
    [LISTENER_GRPC] = {grpc_front, "serving gRPC on", "http://", "https://",
                       "--token, so refunds to the policy are refused"},
    [LISTENER_ADMIN] = {admin_front, "serving the dashboard and metrics on", "http://", "https://",
                        "--admin-token, so the only data served is /metrics"},
    [LISTENER_HTTP] = {http_front, "listening on", "http://", "https://",
                       "--token, so the only operations are check and peek"},
};

static void note_listener(server_fronts *self, const listener_kind *kind, const worker_front *front)
{
    const net_socket *listening = front->socket;
    const char *scheme = listening->path ? "" : front->tls ? kind->tls_scheme : kind->scheme;
    g_ptr_array_add(self->notices,
                    g_strconcat(kind->announcement, " ", scheme, listening->address, NULL));
    bool is_admin = kind == &kinds[LISTENER_ADMIN];
    if (listening->is_loopback || (is_admin ? self->options->admin_token : self->options->token))
        return;
    g_ptr_array_add(self->notices,
                    g_strdup_printf("%s is not a loopback address and there is no %s",
                                    listening->address, kind->lack));
}

static bool add_front(server_fronts *self, server_listener listener, const server_ports *ports,
                      char **error)
{
    net_socket *listening = net_socket_copy(ports->sockets[listener]);
    if (!listening) {
        *error = g_strdup_printf("cannot listen on \"%s\": %s", ports->sockets[listener]->address,
                                 g_strerror(errno));
        return false;
    }
    worker_front *front = &self->fronts[self->count++];
    *front = kinds[listener].front(self, listening);
    front->id = listener;
    front->socket = listening;
    front->tls = ports->tls[listener];
    note_listener(self, &kinds[listener], front);
    return true;
}

server_fronts *fronts_open(ration_engine *engine, envoy_service *envoy, admin_settings *admin,
                           const server_options *options, const server_ports *ports, char **error)
{
    server_fronts *self = g_new0(server_fronts, 1);
    self->engine = engine;
    self->envoy = envoy;
    self->admin = admin;
    self->options = options;
    self->route_contexts = g_ptr_array_new_with_free_func(free_route_context);
    self->notices = g_ptr_array_new_with_free_func(g_free);
    bool is_open = true;
    for (server_listener i = 0; is_open && i < LISTENER_COUNT; i++)
        is_open = !ports->sockets[i] || add_front(self, i, ports, error);
    if (is_open)
        self->workers = workers_start(options->thread_count, engine, admin->monitor, self->fronts,
                                      self->count, error);
    if (!self->workers) {
        fronts_close(self);
        return NULL;
    }
    return self;
}

void fronts_serve(server_fronts *fronts, int arrivals)
{
    workers_serve(fronts->workers, arrivals);
    for (guint i = 0; i < fronts->notices->len; i++)
        log_info("%s", (char *)g_ptr_array_index(fronts->notices, i));
}

worker_pool *fronts_workers(server_fronts *fronts)
{
    return fronts->workers;
}

void fronts_close(server_fronts *fronts)
{
    g_clear_pointer(&fronts->workers, workers_stop);
    for (size_t i = 0; i < fronts->count; i++)
        g_clear_pointer(&fronts->fronts[i].socket, net_socket_free);
    g_ptr_array_unref(fronts->route_contexts);
    g_ptr_array_unref(fronts->notices);
    g_free(fronts);
}
