#include "store/redis/client/client.h"

#include "store/redis/client/calls.h"
#include "store/redis/client/listener.h"

#define LEAST_PATIENCE_NS UINT64_C(1000000000)

struct rn_redis {
    rn_redis_settings settings;
    rn_topology *topology;
    rn_calls *calls;
    rn_listener *listener;
    char *channel;
    uv_timer_t closer;
};

static char **digests_of(const char *const *scripts)
{
    GPtrArray *digests = g_ptr_array_new();
    for (; *scripts; scripts++)
        g_ptr_array_add(digests, g_compute_checksum_for_string(G_CHECKSUM_SHA1, *scripts, -1));
    g_ptr_array_add(digests, NULL);
    return (char **)g_ptr_array_free(digests, false);
}

static void follow_topology(void *context)
{
    rn_redis *redis = context;
    rn_calls_resume(redis->calls);
    rn_listener_follow(redis->listener);
}

rn_redis *rn_redis_new(uv_loop_t *loop, const rn_redis_options *options, char **error)
{
    rn_redis_url *url = rn_redis_url_parse(options->url, error);
    if (!url)
        return NULL;
    rn_tls_context *tls =
        url->uses_tls ? rn_tls_client_new(url->ca_file, url->cert_file, url->key_file, error)
                      : NULL;
    if (url->uses_tls && !tls) {
        rn_redis_url_free(url);
        return NULL;
    }
    uint64_t timeout_ns = (uint64_t)options->timeout_us * 1000;
    rn_redis *redis = g_new0(rn_redis, 1);
    redis->settings = (rn_redis_settings){.loop = loop,
                                          .options = *options,
                                          .url = url,
                                          .tls = tls,
                                          .digests = digests_of(options->scripts),
                                          .timeout_ns = timeout_ns,
                                          .patience_ns = MAX(LEAST_PATIENCE_NS, 2 * timeout_ns)};
    redis->settings.options.url = NULL; /* the caller's, which need not last */
    redis->settings.options.channel = redis->channel = g_strdup(options->channel);
    redis->topology = rn_topology_new(&redis->settings, follow_topology, redis);
    redis->calls = rn_calls_new(&redis->settings, redis->topology);
    redis->listener = rn_listener_new(&redis->settings, redis->topology);
    uv_timer_init(loop, &redis->closer);
    redis->closer.data = redis;
    return redis;
}

static void free_closed(uv_handle_t *closer)
{
    rn_redis *redis = closer->data;
    rn_tls_context_free(redis->settings.tls);
    rn_redis_url_free(redis->settings.url);
    g_strfreev(redis->settings.digests);
    g_free(redis->channel);
    g_free(redis);
}

void rn_redis_close(rn_redis *redis)
{
    rn_topology_free(redis->topology);
    rn_listener_free(redis->listener);
    rn_calls_free(redis->calls);
    uv_close((uv_handle_t *)&redis->closer, free_closed);
}

void rn_redis_run(rn_redis *redis, rn_redis_call *call)
{
    rn_calls_add(redis->calls, call);
}

bool rn_redis_is_sharded(const rn_redis *redis)
{
    return rn_topology_is_sharded(redis->topology);
}

bool rn_redis_is_up(const rn_redis *redis)
{
    return rn_topology_is_up(redis->topology);
}

bool rn_redis_can_reach(const rn_redis *redis, unsigned slot)
{
    const rn_redis_node *node = rn_topology_route(redis->topology, slot);
    return node && node->state != RN_NODE_DOWN;
}

bool rn_redis_is_listening(const rn_redis *redis)
{
    return rn_listener_has_heard(redis->listener);
}

void rn_redis_set_resting(rn_redis *redis, bool is_resting)
{
    rn_topology_set_resting(redis->topology, is_resting);
}
